#include "unwind/runtimes/dotnet/nettrace.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

using symbols::ByteReader;
using symbols::Bytes;
using namespace std::string_view_literals;

constexpr std::string_view opening = "Nettrace\x14\0\0\0!FastSerialization.1"sv;
constexpr std::uint8_t end_of_stream = 1;
constexpr std::uint8_t end_of_object = 6;
constexpr std::uint32_t largest_block = 16U << 20;
constexpr std::size_t most_kept = 100'000;

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Far from where adding to it would overflow.
attach::Time time_of(std::uint64_t nanoseconds) {
  return attach::Time(attach::Duration(nanoseconds % (1ULL << 61)));
}

}  // namespace

// Each field is left out if it is as in the event before.
struct NettraceReader::Header {
  std::uint32_t metadata = 0;
  std::uint32_t sequence = 0;
  std::uint64_t writing_thread = 0;
  std::uint64_t thread = 0;
  std::uint64_t time = 0;
  std::uint64_t size = 0;

  void read_next(ByteReader& reader) {
    const std::uint8_t flags = reader.byte();
    if ((flags & 1) != 0) metadata = static_cast<std::uint32_t>(reader.uleb());
    if ((flags & 2) != 0) {
      sequence += static_cast<std::uint32_t>(reader.uleb());
      writing_thread = reader.uleb();
      reader.uleb();
    }
    sequence += metadata != 0 ? 1 : 0;
    if ((flags & 4) != 0) thread = reader.uleb();
    if ((flags & 8) != 0) reader.uleb();
    time += reader.uleb();
    reader.take((flags & 16) + (flags & 32) / 2);
    if ((flags & 128) != 0) size = reader.uleb();
  }
};

void NettraceReader::read(std::vector<std::uint8_t>& pending, const Take& take) {
  ByteReader reader(pending);
  if (position_ == 0 && !is_damaged_) {
    if (pending.size() < opening.size()) return;
    is_damaged_ = as_text(reader.take(opening.size())) != opening;
  }
  std::uint64_t used = reader.offset();
  while (!is_damaged_ && read_object(reader, take)) used = reader.offset();
  position_ += used;
  pending.erase(pending.begin(), is_damaged_ ? pending.end() : pending.begin() + static_cast<std::ptrdiff_t>(used));
}

// False if it is not all there yet.
bool NettraceReader::read_object(ByteReader& reader, const Take& take) {
  constexpr std::uint32_t trace_size = 48;
  constexpr std::uint32_t longest_type = 64;
  if (reader.byte() == end_of_stream) return true;
  reader.take(10);
  const auto type_size = reader.read<std::uint32_t>();
  const std::string_view type = as_text(reader.take(type_size));
  reader.byte();
  const bool is_trace = type == "Trace";
  const std::uint32_t size = is_trace ? trace_size : reader.read<std::uint32_t>();
  if (!is_trace) reader.take(-(position_ + reader.offset()) % 4);
  const Bytes body = reader.take(size);
  const bool is_closed = reader.byte() == end_of_object;
  is_damaged_ = type_size > longest_type || size > largest_block || (reader.ok() && !is_closed);
  if (is_damaged_ || !reader.ok()) return false;

  if (is_trace) read_trace(body);
  if (type == "EventBlock" || type == "MetadataBlock") read_block(body, type == "MetadataBlock", take);
  if (type == "SPBlock") read_sequence_point(body);
  return true;
}

void NettraceReader::read_trace(Bytes fields) {
  const auto [time, ticks_per_second] = ByteReader(fields, 16).read<std::array<std::uint64_t, 2>>();
  started_ = time_of(time);
  is_damaged_ = ticks_per_second != 1'000'000'000;
}

void NettraceReader::read_block(Bytes block, bool is_metadata, const Take& take) {
  constexpr std::uint16_t is_compressed = 1;
  const auto [header_size, flags] = ByteReader(block).read<std::array<std::uint16_t, 2>>();
  ByteReader reader(block, header_size);
  if ((flags & is_compressed) == 0) reader.fail();
  for (Header header; !reader.at_end();) {
    header.read_next(reader);
    const Bytes payload = reader.take(header.size);
    if (!reader.ok()) break;
    if (is_metadata) {
      read_metadata(payload);
      continue;
    }
    note_sequence(header.writing_thread, header.sequence, 1);
    if (const auto id = event_ids_.find(header.metadata); id != event_ids_.end())
      take({id->second, time_of(header.time), header.thread, {payload.begin(), payload.end()}});
  }
  is_damaged_ = !reader.ok();
}

void NettraceReader::read_metadata(Bytes payload) {
  ByteReader reader(payload);
  const auto metadata = reader.read<std::uint32_t>();
  const std::string provider = attach::read_utf16(reader);
  const std::uint32_t id = reader.read<std::uint16_t>();
  if (!provider.starts_with(runtime_provider) || event_ids_.size() >= most_kept) return;
  const std::string_view ending = std::string_view(provider).substr(runtime_provider.size());
  if (ending.empty() || ending == "Rundown") event_ids_[metadata] = id + (ending.empty() ? 0 : Event::in_rundown);
}

void NettraceReader::read_sequence_point(Bytes block) {
  for (ByteReader reader(block, 12); !reader.at_end();) {
    const auto thread = reader.read<std::uint64_t>();
    const auto number = reader.read<std::uint32_t>();
    if (number > sequences_[thread]) note_sequence(thread, number, 0);
  }
}

// Each thread numbers its events, the dropped ones too. A lower number is that of a new thread with an old id.
void NettraceReader::note_sequence(std::uint64_t thread, std::uint32_t number, std::uint32_t expected_step) {
  if (sequences_.size() > most_kept)
    std::erase_if(sequences_, [](const auto& entry) { return entry.second < 100; });
  const std::uint32_t last = std::exchange(sequences_[thread], number);
  if (last != 0 && number > last) lost_ += number - last - expected_step;
}

}  // namespace sampler::unwind::dotnet
