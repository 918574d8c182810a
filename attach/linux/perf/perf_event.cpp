#include "attach/linux/perf/perf_event.h"

#include <poll.h>

#include <algorithm>

namespace sampler::attach {

std::unique_ptr<PerfEvent> PerfEvent::open(ThreadId thread, Duration period, const EventAccess& access,
                                           std::size_t room) {
  auto ring = RingBuffer::map(open_event(access.sampling_attributes(period), thread, -1), room);
  return ring ? std::make_unique<PerfEvent>(std::move(ring), access) : nullptr;
}

bool PerfEvent::has_ended() const {
  pollfd state = {ring_->event(), 0, 0};
  return ::poll(&state, 1, 0) == 1;
}

PerfEvent::Records PerfEvent::take(const UsefulEnd& useful_end) {
  Records records;
  const std::uint64_t head = ring_->head();
  perf_event_header header = {};
  for (std::uint64_t position = ring_->tail(); position < head;
       position += std::max<std::size_t>(header.size, sizeof header)) {
    header = ring_->at<perf_event_header>(position);
    if (header.type == PERF_RECORD_LOST)
      records.lost += ring_->at(position + sizeof header + sizeof(std::uint64_t));
    if (header.type != PERF_RECORD_SAMPLE) continue;
    if (auto snapshot = SampleRecord(*ring_, position, access_).snapshot(useful_end, signal_return_))
      records.snapshots.push_back(std::move(*snapshot));
  }
  ring_->free_up_to(head);
  return records;
}

}  // namespace sampler::attach
