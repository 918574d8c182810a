#pragma once

#include <string>

#include "attach/etw/event.h"

namespace sampler::attach::etw {

// What a profile needs of an `.etl` file.
struct Trace {
  static constexpr std::uint64_t most_event_bytes = std::uint64_t{4} << 30;

  std::vector<Event> events;  // in the order of their times
  std::int64_t frequency = 1;
  Stamp first_stamp = 0;
  std::chrono::nanoseconds started{};  // that stamp, since 1970
  std::uint64_t lost_events = 0;
  std::uint64_t lost_buffers = 0;  // of any number of events each
  std::string damage;              // the first, if some of it had to be left out
};

bool is_etl(Bytes file);

// Throws Error.
Trace read_etl(Bytes file, const Spend& spend);

}  // namespace sampler::attach::etw
