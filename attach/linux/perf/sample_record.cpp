#include "attach/linux/perf/sample_record.h"

#include <algorithm>

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {

// Events have the machine's clock, and a time namespace has its own.
Time from_kernel_time(std::uint64_t time) {
  static const Duration offset = parse_clock_offset(read_text("/proc/self/timens_offsets"));
  return Time(Duration(time)) + offset;
}

// The header, the origin, the period, the length of the chain, the chain, the ABI, the registers, the room for the
// stack, the stack, and how much of that room is filled.
SampleRecord::SampleRecord(const RingBuffer& ring, std::uint64_t position, const EventAccess& access)
    : origin(ring.at<RecordOrigin>(position + sizeof(perf_event_header))),
      period(ring.at<Duration::rep>(position + sizeof(perf_event_header) + sizeof origin)),
      ring_(ring),
      position_(position),
      kernel_symbols_(access.kernel_symbols()) {}

// Each chain starts with a mark, and then its pc.
void SampleRecord::read_chains(std::uint64_t& position, Snapshot& snapshot) const {
  constexpr std::size_t word = sizeof(std::uint64_t);
  std::vector<std::uint64_t>& chain = snapshot.frame_chain;
  chain.resize(std::min<std::uint64_t>(ring_.at(position), UINT16_MAX / word));
  if (!chain.empty()) ring_.copy(position + word, chain.data(), chain.size() * word);
  position += word * (1 + chain.size());

  const auto user = std::ranges::find(chain, PERF_CONTEXT_USER);
  for (auto address = chain.begin(); kernel_symbols_ != nullptr && address != user; ++address) {
    if (*address >= PERF_CONTEXT_MAX) continue;
    snapshot.kernel_frames.push_back(kernel_symbols_->name_at(*address - (snapshot.kernel_frames.empty() ? 0 : 1)));
  }
  chain.erase(chain.begin(), user + std::min<std::ptrdiff_t>(chain.end() - user, 2));
}

std::optional<Snapshot> SampleRecord::snapshot(const UsefulEnd& useful_end, std::uint64_t& signal_return) const {
  std::uint64_t position = position_ + sizeof(perf_event_header) + sizeof origin + sizeof(std::uint64_t);
  const auto next_word = [&] { return ring_.at(std::exchange(position, position + sizeof(std::uint64_t))); };
  Snapshot snapshot = {origin.when()};
  snapshot.in_kernel =
      (ring_.at<perf_event_header>(position_).misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
  read_chains(position, snapshot);
  const auto without_stack = [&] { return snapshot.in_kernel ? std::optional(std::move(snapshot)) : std::nullopt; };

  const std::uint64_t abi = next_word();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return without_stack();
  if (abi != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  for (const unsigned number : event_registers().numbers) snapshot.registers.set(number, next_word());
  const std::uint64_t room = next_word();
  const std::uint64_t filled = room > 0 ? std::min(ring_.at(position + room), room) : 0;
  if (filled == 0) return without_stack();

  const std::uint64_t sp = snapshot.registers.sp();
  snapshot.stack.push_back({sp, ring_.bytes(position, std::min(filled, useful_end(sp) - sp)), sp + filled});
  return repair_event_snapshot(snapshot, signal_return) ? std::optional(std::move(snapshot)) : std::nullopt;
}

}  // namespace sampler::attach
