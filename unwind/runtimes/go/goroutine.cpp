#include "unwind/runtimes/go/goroutine.h"

#include "unwind/runtimes/go/pieces.h"

namespace sampler::unwind::go {
namespace {

using Status = Goroutine::Status;

// The numbers are the same in every version.
constexpr std::array<std::string_view, 11> status_names = {"", "runnable", "running",   "syscall",   "waiting", "",
                                                           "", "",         "copystack", "preempted", "leaked"};

Status status_of(std::uint32_t number) {
  constexpr std::uint32_t being_scanned = 0x1000;
  number &= ~being_scanned;
  return number < status_names.size() && !status_names[number].empty() ? static_cast<Status>(number)
                                                                       : Status::unused;
}

}  // namespace

std::string_view Goroutine::state(const Layout& layout) const {
  if (is_waiting() && wait_reason != 0 && wait_reason < layout.wait_reasons.size())
    return layout.wait_reasons[wait_reason];
  return status != Status::unused ? status_names[static_cast<std::size_t>(status)] : "";
}

std::vector<std::uint64_t> list_goroutines(const attach::Process& process, const Layout& layout) {
  constexpr std::uint64_t most_at_once = 8192;
  std::vector<std::uint64_t> all;
  // The array is replaced as it grows, and the old one is freed. Entries never change.
  for (int moves_left = 8; moves_left > 0 && all.size() <= most_goroutines;) {
    const auto [array, size] = value_at<std::array<std::uint64_t, 2>>(process, layout.allgs);
    if (size <= all.size()) break;
    const std::vector<std::uint64_t> part =
        words_at(process, array + 8 * all.size(), std::min(size - all.size(), most_at_once));
    if (part.empty() || word_at(process, layout.allgs) != array) {
      --moves_left;
      continue;
    }
    all.insert(all.end(), part.begin(), part.end());
    if (all.size() == size) break;
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::vector<Goroutine> read_goroutines(const attach::Process& process, const Layout& layout,
                                       std::span<const std::uint64_t> addresses) {
  const Layout::G& g = layout.g;
  const Pieces records(process, addresses,
                       {g.stack + 8, g.m, g.sp, g.pc, g.lr, g.self, g.status, g.id, g.wait_reason, g.tracking_seq,
                        g.go_pc, g.start_pc, g.waiting});
  std::vector<Goroutine> all(addresses.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto word = [&](std::uint64_t offset) { return records.word(index, offset); };
    if (word(g.self) != addresses[index] || word(g.id) == 0) continue;
    all[index] = {.address = addresses[index],
                  .id = word(g.id),
                  .status = status_of(static_cast<std::uint32_t>(word(g.status))),
                  .wait_reason = static_cast<std::uint8_t>(word(g.wait_reason)),
                  .runs = static_cast<std::uint8_t>(word(g.tracking_seq)),
                  .m = word(g.m),
                  .stack_start = word(g.stack),
                  .stack_end = word(g.stack + 8),
                  .sp = word(g.sp),
                  .pc = word(g.pc),
                  .link_register = word(g.lr),
                  .go_pc = word(g.go_pc),
                  .start_pc = word(g.start_pc),
                  .first_sudog = word(g.waiting)};
  }
  return all;
}

void for_each_batch(const attach::Process& process, const Layout& layout, std::span<const std::uint64_t> addresses,
                    const std::function<void(std::vector<Goroutine>)>& use) {
  constexpr std::size_t batch = 128;
  for (std::size_t done = 0; done < addresses.size(); done += batch)
    use(read_goroutines(process, layout, addresses.subspan(done, std::min(batch, addresses.size() - done))));
}

std::map<attach::ThreadId, TaskId> find_running(const attach::Process& process, const Layout& layout,
                                                std::span<const SeenThread> seen) {
  std::map<std::uint64_t, const SeenThread*> by_id;
  for (const SeenThread& thread : seen) by_id.emplace(thread.id, &thread);
  std::map<attach::ThreadId, TaskId> running;
  for_each_batch(process, layout, list_goroutines(process, layout), [&](const std::vector<Goroutine>& batch) {
    for (const Goroutine& each : batch) {
      if (each.status == Status::unused || each.m == 0) continue;
      const auto found = by_id.find(word_at(process, each.m + layout.m.procid));
      if (found == by_id.end() || word_at(process, each.m + layout.m.curg) != each.address) continue;
      const SeenThread& thread = *found->second;
      // It may have had another goroutine, or none, when its stack was copied.
      const bool is_same =
          each.status == Status::syscall ||
          symbols::AddressRange{each.stack_start, each.stack_end}.contains(thread.snapshot.registers.sp());
      if (is_same) running[thread.id] = each.id;
    }
  });
  return running;
}

}  // namespace sampler::unwind::go
