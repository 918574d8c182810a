#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "attach/base/utf16.h"
#include "attach/target/runtime_event.h"
#include "symbols/byte_reader.h"

namespace sampler::unwind::dotnet {

constexpr std::string_view runtime_provider = "Microsoft-Windows-DotNETRuntime";

using Event = attach::RuntimeEvent;

// Reads the stream of an EventPipe session (nettrace 4 and 5) as it arrives, and passes on the runtime's events.
class NettraceReader {
 public:
  using Take = std::function<void(Event)>;

  struct Start {
    attach::Time time;
    std::chrono::nanoseconds since_1970{};
    std::uint32_t pointer_size = 8;
    std::uint32_t process_id = 0;
    attach::Duration period{};  // of the runtime's own profiler
  };

  // Removes from `pending` what it has used.
  void read(std::vector<std::uint8_t>& pending, const Take& take);

  // Returns how much it has used.
  std::uint64_t read_from(symbols::Bytes pending, const Take& take);

  // Nothing more is read then.
  bool is_damaged() const { return is_damaged_; }
  bool has_ended() const { return has_ended_; }
  const std::optional<Start>& start() const { return start_; }
  // Events for which the runtime had no room.
  std::uint64_t take_lost() { return std::exchange(lost_, 0); }

 private:
  struct Header;

  bool read_object(symbols::ByteReader& reader, const Take& take);
  void read_trace(symbols::Bytes fields);
  void read_block(symbols::Bytes block, bool is_metadata, const Take& take);
  void read_stacks(symbols::Bytes block);
  void read_metadata(symbols::Bytes payload);
  void read_sequence_point(symbols::Bytes block);
  void note_sequence(std::uint64_t thread, std::uint32_t number, std::uint32_t expected_step);

  attach::Time time_of(std::uint64_t ticks) const;

  std::uint64_t position_ = 0;  // of `pending` in the stream
  bool is_damaged_ = false;
  bool has_ended_ = false;
  std::optional<Start> start_;
  std::uint64_t ticks_per_second_ = 1;
  std::unordered_map<std::uint32_t, std::shared_ptr<const std::vector<std::uint64_t>>> stacks_;
  std::unordered_map<std::uint32_t, std::uint32_t> event_ids_;
  std::unordered_map<std::uint64_t, std::uint32_t> sequences_;
  std::uint64_t lost_ = 0;
};

}  // namespace sampler::unwind::dotnet
