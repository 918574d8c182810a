#include "attach/linux/perf/perf_event.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/kernel/page_size.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

constexpr std::size_t least_room = 128U << 10;

UniqueFd open_event(ThreadId thread, Duration period, bool with_kernel, std::size_t room) {
  perf_event_attr event = {};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = static_cast<std::uint64_t>(period.count());
  event.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.exclude_callchain_kernel = 1;
  event.sample_regs_user = event_registers().mask;
  event.sample_stack_user = max_event_stack_bytes;
  event.disabled = thread == 0 ? 1 : 0;
  event.exclude_kernel = with_kernel ? 0 : 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  // Nobody waits on the ring, and each wake-up would interrupt the target once more.
  event.watermark = 1;
  event.wakeup_watermark = static_cast<std::uint32_t>(room);
  return UniqueFd(static_cast<int>(::syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

EventAccess EventAccess::probe() {
  EventAccess access;
  for (const bool with_kernel : {true, false}) {
    UniqueFd event = open_event(0, std::chrono::seconds(1), with_kernel, least_room);
    access.error_number_ = errno;
    if (!event) continue;
    access.first_event_ = std::move(event);
    access.sees_kernel_ = with_kernel;
    break;
  }
  return access;
}

Error EventAccess::refusal() const {
  const std::string cause = "perf events are not allowed here: " + std::generic_category().message(error_number_);
  if (error_number_ == EPERM)
    return {cause, "in a container, start it with `docker run --cap-add PERFMON`; --engine ptrace needs no events"};
  // Such as a kernel that was built without them.
  if (error_number_ != EACCES) return {cause, "--engine ptrace needs no events"};
  return {cause,
          "run `sudo sampler ...`, or `sudo sysctl kernel.perf_event_paranoid=1`; --engine ptrace needs no events"};
}

std::unique_ptr<PerfEvent> PerfEvent::open(ThreadId thread, Duration period, const EventAccess& access,
                                           std::size_t room) {
  UniqueFd event = open_event(thread, period, access.sees_kernel(), room);
  // An ordinary user may lock only so much memory.
  for (; event && room >= least_room; room /= 2) {
    void* ring = ::mmap(nullptr, page_size + room, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (ring != MAP_FAILED) return std::make_unique<PerfEvent>(std::move(event), ring, room);
  }
  return nullptr;
}

PerfEvent::PerfEvent(UniqueFd event, void* ring, std::size_t room)
    : event_(std::move(event)), ring_(static_cast<perf_event_mmap_page*>(ring)), room_(room) {}

PerfEvent::~PerfEvent() { ::munmap(ring_, page_size + room_); }

bool PerfEvent::has_ended() const {
  pollfd state = {event_.get(), 0, 0};
  return ::poll(&state, 1, 0) == 1;
}

void PerfEvent::set_period(Duration period) const {
  auto nanoseconds = static_cast<std::uint64_t>(period.count());
  ::ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &nanoseconds);
}

void PerfEvent::copy(std::uint64_t position, void* into, std::size_t size) const {
  const auto* data = reinterpret_cast<const std::uint8_t*>(ring_) + page_size;
  const std::size_t start = position % room_;
  const std::size_t before_wrap = std::min(size, room_ - start);
  std::memcpy(into, data + start, before_wrap);
  std::memcpy(static_cast<std::uint8_t*>(into) + before_wrap, data, size - before_wrap);
}

std::uint64_t PerfEvent::word_at(std::uint64_t position) const {
  std::uint64_t word = 0;
  copy(position, &word, sizeof word);
  return word;
}

// time, length of the chain, the chain, ABI, registers, room for the stack, the stack, how much of that room is
// filled
std::optional<Snapshot> PerfEvent::read_sample(std::uint64_t position, const UsefulEnd& useful_end) const {
  const auto next_word = [&] { return word_at(std::exchange(position, position + sizeof(std::uint64_t))); };
  Snapshot snapshot;
  snapshot.time = Time(Duration(next_word()));
  std::vector<std::uint64_t>& chain = snapshot.frame_chain;
  chain.resize(std::min<std::uint64_t>(next_word(), UINT16_MAX / sizeof(std::uint64_t)));
  std::ranges::generate(chain, next_word);
  // It starts with a mark for user space, and the pc.
  chain.erase(chain.begin(), chain.begin() + std::min<std::ptrdiff_t>(std::ssize(chain), 2));
  // A thread that is exiting has no registers or no stack left.
  if (next_word() != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  for (const unsigned number : event_registers().numbers) snapshot.registers.set(number, next_word());
  const std::uint64_t room = next_word();
  const std::uint64_t filled = room > 0 ? std::min(word_at(position + room), room) : 0;
  if (filled == 0) return std::nullopt;

  const std::uint64_t sp = snapshot.registers.sp();
  StackPiece& piece = snapshot.stack.emplace_back(
      StackPiece{sp, std::vector<std::uint8_t>(std::min(filled, useful_end(sp) - sp)), sp + filled});
  copy(position, piece.bytes.data(), piece.bytes.size());
  return snapshot;
}

PerfEvent::Records PerfEvent::take(const UsefulEnd& useful_end) {
  Records records;
  const std::uint64_t head = __atomic_load_n(&ring_->data_head, __ATOMIC_ACQUIRE);
  perf_event_header header = {};
  for (std::uint64_t position = ring_->data_tail; position < head;
       position += std::max<std::size_t>(header.size, sizeof header)) {
    copy(position, &header, sizeof header);
    const std::uint64_t body = position + sizeof header;
    if (header.type == PERF_RECORD_LOST) records.lost += word_at(body + sizeof(std::uint64_t));
    if (header.type != PERF_RECORD_SAMPLE) continue;
    auto snapshot = read_sample(body, useful_end);
    if (snapshot && repair_event_snapshot(*snapshot, signal_return_))
      records.snapshots.push_back(std::move(*snapshot));
  }
  __atomic_store_n(&ring_->data_tail, head, __ATOMIC_RELEASE);
  return records;
}

}  // namespace sampler::attach
