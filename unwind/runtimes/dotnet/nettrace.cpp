#include "unwind/runtimes/dotnet/nettrace.h"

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

// That of the first event of each, or none for a provider that is not wanted.
std::optional<std::uint32_t> first_id_of(std::string_view provider) {
  if (provider == runtime_provider) return 0;
  if (provider == "Microsoft-Windows-DotNETRuntimeRundown") return Event::in_rundown;
  if (provider == "Microsoft-DotNETCore-SampleProfiler") return Event::thread_sample;
  return provider == "Microsoft-DotNETCore-EventPipe" ? std::optional(Event::process_info - 1) : std::nullopt;
}

}  // namespace

// Each field is left out if it is as in the event before.
struct NettraceReader::Header {
  std::uint32_t metadata = 0;
  std::uint32_t sequence = 0;
  std::uint64_t writing_thread = 0;
  std::uint64_t thread = 0;
  std::uint32_t stack = 0;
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
    if ((flags & 8) != 0) stack = static_cast<std::uint32_t>(reader.uleb());
    time += reader.uleb();
    reader.take((flags & 16) + (flags & 32) / 2);
    if ((flags & 128) != 0) size = reader.uleb();
  }
};

// Far from where adding to it would overflow.
attach::Time NettraceReader::time_of(std::uint64_t ticks) const {
  constexpr std::uint64_t second = 1'000'000'000;
  const std::uint64_t time =
      ticks / ticks_per_second_ * second + ticks % ticks_per_second_ * second / ticks_per_second_;
  return attach::Time(attach::Duration(time % (1ULL << 61)));
}

void NettraceReader::read(std::vector<std::uint8_t>& pending, const Take& take) {
  const auto used = static_cast<std::ptrdiff_t>(read_from(pending, take));
  pending.erase(pending.begin(), is_damaged_ ? pending.end() : pending.begin() + used);
}

std::uint64_t NettraceReader::read_from(Bytes pending, const Take& take) {
  ByteReader reader(pending);
  if (position_ == 0 && !is_damaged_) {
    if (pending.size() < opening.size()) return 0;
    is_damaged_ = as_text(reader.take(opening.size())) != opening;
  }
  std::uint64_t used = reader.offset();
  while (!is_damaged_ && !has_ended_ && read_object(reader, take)) used = reader.offset();
  position_ += used;
  return used;
}

// False if it is not all there yet.
bool NettraceReader::read_object(ByteReader& reader, const Take& take) {
  constexpr std::uint32_t trace_size = 48;
  constexpr std::uint32_t longest_type = 64;
  has_ended_ = reader.byte() == end_of_stream;
  if (has_ended_) return true;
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
  if (type == "StackBlock") read_stacks(body);
  if (type == "SPBlock") read_sequence_point(body);
  return true;
}

void NettraceReader::read_trace(Bytes fields) {
  using namespace std::chrono;
  ByteReader reader(fields);
  const auto utc = reader.read<std::array<std::uint16_t, 8>>();
  const auto [ticks, frequency] = reader.read<std::array<std::uint64_t, 2>>();
  const auto [pointer_size, process_id, cores, period] = reader.read<std::array<std::uint32_t, 4>>();
  is_damaged_ = frequency == 0 || frequency > 10'000'000'000 || (pointer_size != 4 && pointer_size != 8);
  if (is_damaged_) return;
  ticks_per_second_ = frequency;
  const year_month_day date(year(std::clamp<int>(utc[0], 1970, 2200)), month(utc[1] % 13), day(utc[3] % 32));
  const auto moment = sys_days(date) + hours(utc[4]) + minutes(utc[5]) + seconds(utc[6]) + milliseconds(utc[7]);
  start_ = {time_of(ticks), moment.time_since_epoch(), pointer_size, process_id, attach::Duration(period)};
}

// Their numbers hold until the next sequence point.
void NettraceReader::read_stacks(Bytes block) {
  constexpr std::size_t most_stacks = 2'000'000;
  constexpr std::size_t deepest = 1024;
  const bool is_wide = !start_ || start_->pointer_size == 8;
  ByteReader reader(block);
  auto [id, count] = reader.read<std::array<std::uint32_t, 2>>();
  if (stacks_.size() > most_stacks) stacks_.clear();
  for (; count > 0 && reader.ok(); --count, ++id) {
    std::vector<std::uint64_t> stack;
    for (ByteReader addresses(reader.take(reader.read<std::uint32_t>()));
         !addresses.at_end() && stack.size() < deepest;)
      stack.push_back(is_wide ? addresses.read<std::uint64_t>() : addresses.read<std::uint32_t>());
    if (stack.empty()) {
      stacks_.erase(id);
    } else {
      stacks_[id] = std::make_shared<const std::vector<std::uint64_t>>(std::move(stack));
    }
  }
  is_damaged_ = !reader.ok();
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
    const auto id = event_ids_.find(header.metadata);
    if (id == event_ids_.end()) continue;
    const auto stack = stacks_.find(header.stack);
    take({id->second,
          time_of(header.time),
          header.thread,
          {payload.begin(), payload.end()},
          stack != stacks_.end() ? stack->second : nullptr});
  }
  is_damaged_ = !reader.ok();
}

void NettraceReader::read_metadata(Bytes payload) {
  ByteReader reader(payload);
  const auto metadata = reader.read<std::uint32_t>();
  const std::string provider = attach::read_utf16(reader);
  const std::uint32_t id = reader.read<std::uint16_t>();
  if (const auto first = first_id_of(provider); first && event_ids_.size() < most_kept)
    event_ids_[metadata] = *first + id;
}

void NettraceReader::read_sequence_point(Bytes block) {
  stacks_.clear();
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
