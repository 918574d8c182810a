#include "unwind/runtimes/go/inspector.h"

#include <fmt/core.h>

#include "unwind/runtimes/go/goroutine.h"
#include "unwind/runtimes/go/tasks.h"

namespace sampler::unwind::go {

void Inspector::read_running(const Look& look, RuntimeThreads& threads) {
  if (layout() == nullptr) return;
  running_.clear();
  for (const auto& [thread, goroutine] : find_running(process_, *layout(), look.threads))
    running_.insert(threads[thread].task.emplace(goroutine));
}

void Inspector::read_tasks(const Look& look, Frame gap, std::vector<Task>& tasks) {
  if (layout() == nullptr) return;
  const std::vector<std::uint64_t> addresses = list_goroutines(process_, *layout());
  if (addresses.size() > most_goroutines) {
    problems_.emplace(fmt::format("process {} has had over {} goroutines at once, and the rest are not shown",
                                  process_.id(), most_goroutines),
                      "Go's own goroutine profile has all");
  }
  read_parked(process_, *layout(), look.space, gap, addresses, tasks);
  // One that its thread shows is not shown twice. One that has come to a thread since stays, with no frames.
  std::erase_if(tasks,
                [&](const Task& task) { return task.kind == Task::Kind::goroutine && running_.contains(task.id); });
}

void Inspector::add_to(RuntimeReport& report) { report.problems.merge(std::exchange(problems_, {})); }

const Layout* Inspector::layout() {
  if (std::string missing; !layout_ && !layout_.emplace(find_layout(process_, code_, missing))) {
    problems_.emplace(
        fmt::format("the goroutines of process {} are not shown, as `{}` was not found in its runtime",
                    process_.id(), missing),
        "Go 1.19 to 1.26 are known to work");
  }
  return *layout_ ? &**layout_ : nullptr;
}

}  // namespace sampler::unwind::go
