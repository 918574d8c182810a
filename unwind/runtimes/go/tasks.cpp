#include "unwind/runtimes/go/tasks.h"

#include "unwind/runtimes/go/pieces.h"
#include "unwind/runtimes/go/start_function.h"
#include "unwind/runtimes/go/wait_objects.h"

namespace sampler::unwind::go {
namespace {

// A stack counts only if two copies of it agree, and the goroutine's record is the same before and after them.
class ParkedReader {
 public:
  ParkedReader(const attach::Process& process, const Layout& layout, const symbols::AddressSpace& space, Frame gap,
               std::vector<Task>& tasks)
      : process_(process), layout_(layout), space_(space), stacks_(space, gap), tasks_(tasks) {}

  void read(const std::vector<Goroutine>& batch) {
    constexpr std::size_t largest_in_batch = 16U << 10;
    std::vector<Goroutine> shallow;
    for (const Goroutine& each : batch) {
      if (each.is_parked() && each.depth() <= largest_in_batch) shallow.push_back(each);
    }
    for (const Goroutine& moved : read_still(shallow)) read_alone(moved.address);
    for (const Goroutine& each : batch) {
      if (each.status != Goroutine::Status::unused && (!each.is_parked() || each.depth() > largest_in_batch))
        read_alone(each.address);
    }
  }

 private:
  // What goroutines with one stack, start and wait reason have in common.
  struct Spot {
    StartFunction start;
    std::optional<WaitSite> site;
  };

  // Once very much has been read, the rest get only their innermost frames.
  std::size_t size_to_copy(const Goroutine& goroutine) const {
    constexpr std::size_t most_bytes = std::size_t{2} << 30;
    constexpr std::size_t most_frames = 4'000'000;
    constexpr std::uint64_t innermost = 512;
    const bool is_spent = bytes_copied_ > most_bytes || stacks_.frame_count() > most_frames;
    return std::min(goroutine.depth(), is_spent ? innermost : attach::max_stack_bytes);
  }

  // The read is then so brief that even a busy goroutine often holds still for it.
  void read_alone(std::uint64_t address) {
    for (int tries_left = 8;; --tries_left) {
      const std::vector<Goroutine> now = read_goroutines(process_, layout_, {&address, 1});
      if (now[0].status == Goroutine::Status::unused) return;
      if (tries_left == 0 || !now[0].is_parked()) return tasks_.push_back(task_of(now[0], unread_));
      if (read_still(now).empty()) return;
    }
  }

  // Returns those that did not hold still.
  std::vector<Goroutine> read_still(const std::vector<Goroutine>& before) {
    std::vector<std::uint64_t> records;
    std::vector<Pieces::Place> stacks;
    for (const Goroutine& each : before) {
      records.push_back(each.address);
      stacks.push_back({each.sp, size_to_copy(each)});
      bytes_copied_ += stacks.back().size;
    }
    const Pieces copies(process_, stacks);
    std::vector<Task> found = describe(before, copies);
    const Pieces again(process_, stacks);
    const std::vector<Goroutine> after = read_goroutines(process_, layout_, records);

    std::vector<Goroutine> moved;
    for (std::size_t index = 0; index < before.size(); ++index) {
      const std::size_t size = stacks[index].size;
      const bool is_still = before[index] == after[index] && before[index].status != Goroutine::Status::copystack &&
                            size > 0 && std::memcmp(copies[index].data(), again[index].data(), size) == 0;
      if (is_still) {
        tasks_.push_back(std::move(found[index]));
      } else {
        moved.push_back(before[index]);
      }
    }
    return moved;
  }

  std::vector<Task> describe(const std::vector<Goroutine>& goroutines, const Pieces& copies) {
    std::vector<Task> found(goroutines.size());
    std::vector<Waiter> waiters;
    for (std::size_t index = 0; index < found.size(); ++index) {
      const Goroutine& each = goroutines[index];
      const ParkedStack& stack = stacks_.walk(each, copies[index]);
      found[index] = task_of(each, stack);
      if (const auto& site = spot_of(each, stack).site) {
        RuntimeWait& wait = found[index].wait.emplace(RuntimeWait{site->kind, std::string(site->object)});
        waiters.push_back({each, *site, copies[index], wait});
      }
    }
    objects_.describe(waiters);
    return found;
  }

  Task task_of(const Goroutine& goroutine, const ParkedStack& stack) {
    const StartFunction& start = spot_of(goroutine, stack).start;
    Task task = {Task::Kind::goroutine,
                 start.is_runtimes_own,
                 stack.end,
                 goroutine.id,
                 start.name,
                 std::string(goroutine.state(layout_)),
                 std::nullopt,
                 stack.frames};
    // No `go` statement has made the first.
    const symbols::MappedCode* code = goroutine.id != 1 ? space_.find(goroutine.go_pc - 1) : nullptr;
    if (code != nullptr && code->module->is_go())
      task.created_at = {code->module->id(), goroutine.go_pc - 1 - code->bias};
    return task;
  }

  const Spot& spot_of(const Goroutine& goroutine, const ParkedStack& stack) {
    const std::string_view state = goroutine.state(layout_);
    const auto [entry, is_new] = spots_.try_emplace({&stack, goroutine.start_pc, state});
    Spot& spot = entry->second;
    if (is_new) {
      spot.start = find_start_function(process_, layout_, space_, goroutine, stack);
      if (!spot.start.is_runtimes_own) spot.site = find_wait_site(state, stack);
    }
    return spot;
  }

  const attach::Process& process_;
  const Layout& layout_;
  const symbols::AddressSpace& space_;
  ParkedStacks stacks_;
  std::vector<Task>& tasks_;
  WaitObjects objects_{process_, layout_};
  ParkedStack unread_ = {std::make_shared<const Frames>(), WalkEnd::runtime_unread};
  std::map<std::tuple<const ParkedStack*, std::uint64_t, std::string_view>, Spot> spots_;
  std::size_t bytes_copied_ = 0;
};

}  // namespace

void read_parked(const attach::Process& process, const Layout& layout, const symbols::AddressSpace& space,
                 Frame gap, std::span<const std::uint64_t> addresses, std::vector<Task>& tasks) {
  const auto earlier = std::ssize(tasks);
  tasks.reserve(tasks.size() + addresses.size());
  ParkedReader reader(process, layout, space, gap, tasks);
  for_each_batch(process, layout, addresses, [&](const std::vector<Goroutine>& batch) { reader.read(batch); });
  std::ranges::sort(tasks.begin() + earlier, tasks.end(), {}, &Task::id);
  // A record that is being reused has its new status before its new id.
  const auto has_same_id = [](const Task& a, const Task& b) { return a.id == b.id; };
  tasks.erase(std::unique(tasks.begin() + earlier, tasks.end(), has_same_id), tasks.end());
}

}  // namespace sampler::unwind::go
