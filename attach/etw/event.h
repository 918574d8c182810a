#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "attach/base/byte_reader.h"
#include "attach/target/process.h"

namespace sampler::attach::etw {

enum class Provider : std::uint8_t {
  other,
  process,
  thread,
  perf_info,
  image,
  stack_walk,
  image_id,
  clr,
  clr_rundown
};

struct Guid {
  std::uint32_t first = 0;
  std::array<std::uint16_t, 2> middle{};
  std::array<std::uint8_t, 8> last{};

  bool operator==(const Guid&) const = default;
};

Provider provider_of(const Guid& guid);
Guid guid_of(Provider provider);

// Of the kernel's events.
namespace opcode {
enum : std::uint16_t { start = 1, end, there_at_start, there_at_end, image_load = 10, thread_name = 72 };
enum : std::uint16_t { sample = 46, interval_changed = 72, sampling_started, sampling_ended };
enum : std::uint16_t { stack = 32, key_dropped = 35, key_at_end, kernel_key, user_key };
enum : std::uint16_t { image_stamp = 0, pdb_id = 36 };
}  // namespace opcode

// The clock of a session, by which all its events are stamped.
using Stamp = std::int64_t;

struct Event {
  Provider provider = Provider::other;
  std::uint8_t version = 0;
  std::uint8_t pointer_size = 8;
  std::uint16_t id = 0;   // the opcode, but for the CLR
  ProcessId process = 0;  // only the CLR's and those of `image_id` are sure to have these
  ThreadId thread = 0;
  Stamp stamp = 0;
  std::vector<std::uint8_t> payload;

  std::uint64_t read_pointer(ByteReader& reader) const {
    return pointer_size == 8 ? reader.read<std::uint64_t>() : reader.read<std::uint32_t>();
  }
  bool is_in_kernel(std::uint64_t address) const { return address >> (8 * pointer_size - 1) != 0; }
};

// Is told of work before it is done, in about its bytes of memory, and stops it by throwing. A small file can stand
// for very much.
using Spend = std::function<void(std::uint64_t bytes)>;

// Whether a profile needs such events. Most of a trace may be others.
bool is_needed(Provider provider, std::uint16_t id);

void sort_by_time(std::vector<Event>& events);

// `frequency` is in ticks a second.
Time time_of(Stamp stamp, std::int64_t frequency);

}  // namespace sampler::attach::etw
