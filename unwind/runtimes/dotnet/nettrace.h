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

  // Removes from `pending` what it has used.
  void read(std::vector<std::uint8_t>& pending, const Take& take);

  // Nothing more is read then.
  bool is_damaged() const { return is_damaged_; }
  std::optional<attach::Time> started() const { return started_; }
  // Events for which the runtime had no room.
  std::uint64_t take_lost() { return std::exchange(lost_, 0); }

 private:
  struct Header;

  bool read_object(symbols::ByteReader& reader, const Take& take);
  void read_trace(symbols::Bytes fields);
  void read_block(symbols::Bytes block, bool is_metadata, const Take& take);
  void read_metadata(symbols::Bytes payload);
  void read_sequence_point(symbols::Bytes block);
  void note_sequence(std::uint64_t thread, std::uint32_t number, std::uint32_t expected_step);

  std::uint64_t position_ = 0;  // of `pending` in the stream
  bool is_damaged_ = false;
  std::optional<attach::Time> started_;
  std::unordered_map<std::uint32_t, std::uint32_t> event_ids_;
  std::unordered_map<std::uint64_t, std::uint32_t> sequences_;
  std::uint64_t lost_ = 0;
};

}  // namespace sampler::unwind::dotnet
