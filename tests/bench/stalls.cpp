// Whether ticks are still taken while naming or writing stands still.
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/fanotify.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "attach/linux/kernel/unique_fd.h"
#include "tests/bench/bench.h"

namespace sampler::test {
namespace {

using namespace std::chrono_literals;

// Makes each opening of a file in a folder wait, as a network file system may.
class StallingFolder {
 public:
  StallingFolder(const std::string& path, std::chrono::seconds stall)
      : events_(::fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDONLY | O_CLOEXEC)) {
    if (::fanotify_mark(events_.get(), FAN_MARK_ADD, FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, AT_FDCWD, path.c_str()) !=
        0)
      throw std::runtime_error("stalling a folder takes root, and a kernel with fanotify's permission events");
    thread_ = std::jthread([this, stall](const std::stop_token& stop) {
      for (pollfd ready = {events_.get(), POLLIN, 0}; !stop.stop_requested();) {
        fanotify_event_metadata event = {};
        if (::poll(&ready, 1, 100) <= 0 || ::read(events_.get(), &event, sizeof event) <= 0) continue;
        const attach::UniqueFd opened(event.fd);
        // The first is the trial before the recording.
        if (openings++ > 0) std::this_thread::sleep_for(stall);
        const fanotify_response allow = {event.fd, FAN_ALLOW};
        std::ignore = ::write(events_.get(), &allow, sizeof allow);
      }
    });
  }

  std::atomic<int> openings = 0;

 private:
  attach::UniqueFd events_;
  std::jthread thread_;
};

// In percent of those that were due.
double ticks_taken(const Child& target, const Words& flags) {
  const Scratch folder;
  run_timed(Words{sampler_program(), "attach", target.pid(), "-d", "6s", "--stats", folder / "stats.json"} + flags);
  const auto stats = nlohmann::json::parse(read_file(folder / "stats.json"));
  const double taken = stats.at("ticks");
  return 100 * taken / (taken + stats.at("missed_ticks").get<double>());
}

}  // namespace

bool bench_stalls() {
  // Copies of a deep stack soon fill the queue, if nothing takes them.
  const Words deep = {"recursion", "2500"};
  const std::string plain = build_target("stacks.c");
  const std::string slow = build_target("stacks.c", {source_path("bench/many_units.s")});
  Series series;
  for (int round = 0; round < 3; ++round) {
    const Scratch folder;
    {
      const Target target(Words{slow} + deep);
      series["dump"].push_back(run_timed({sampler_program(), "dump", target.pid()}).seconds);
      series["slow DWARF"].push_back(ticks_taken(target, {"-o", folder / "slow.pb.gz"}));
    }
    const Target target(Words{plain} + deep);
    series["no stall"].push_back(ticks_taken(target, {"-o", folder / "plain.pb.gz"}));
    std::filesystem::create_directory(folder / "stalling");
    const StallingFolder stalling(folder / "stalling", 3s);
    series["stalling folder"].push_back(ticks_taken(target, {"--every", "2s", "-o", folder / "stalling"}));
    if (stalling.openings < 3) throw std::runtime_error("the folder did not stall the writes");
  }
  fmt::print("`dump` takes {} s with the slow DWARF.\n\n| case | ticks taken, % |\n|---|---|\n",
             spread_text(series["dump"], 1));
  for (const char* name : {"no stall", "slow DWARF", "stalling folder"})
    fmt::print("| {} | {} |\n", name, spread_text(series[name], 1));
  const bool names_keep_up = judge("ticks with slow DWARF, %", median(series["slow DWARF"]), 99, 100);
  return judge("ticks with a stalling folder, %", median(series["stalling folder"]), 99, 100) && names_keep_up;
}

}  // namespace sampler::test
