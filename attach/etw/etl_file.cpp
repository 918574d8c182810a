#include "attach/etw/etl_file.h"

#include <fmt/core.h>

#include "attach/base/error.h"
#include "attach/etw/lz77.h"

namespace sampler::attach::etw {
namespace {

constexpr std::uint64_t buffer_header_size = 72;
constexpr std::uint32_t largest_buffer = 16U << 20;

template <typename Value>
Value field(Bytes bytes, std::uint64_t offset) {
  return ByteReader(bytes, offset).read<Value>();
}

// The third byte of a record says which of these it has. Each comes for 32 and for 64 bits.
struct HeaderKind {
  std::array<std::uint8_t, 2> codes;
  std::uint8_t size;
  bool is_kernel;  // then its provider is a number, and its size follows its kind
};

constexpr HeaderKind system_header = {{1, 2}, 32, true};
constexpr HeaderKind perf_header = {{0x10, 0x11}, 16, true};
constexpr HeaderKind manifest_header = {{0x12, 0x13}, 80, false};
constexpr std::array<HeaderKind, 5> header_kinds = {
    system_header, {{3, 4}, 24, true}, perf_header, {{0x0a, 0x14}, 48, false}, manifest_header};

const HeaderKind* kind_of(Bytes record) {
  const auto code = field<std::uint8_t>(record, 2);
  for (const HeaderKind& kind : header_kinds) {
    if (field<std::uint8_t>(record, 3) == 0xc0 && (code == kind.codes[0] || code == kind.codes[1])) return &kind;
  }
  return nullptr;
}

Provider provider_of_group(std::uint8_t group, std::uint16_t id) {
  switch (group) {
    case 3: return id == opcode::image_load ? Provider::image : Provider::process;
    case 5: return Provider::thread;
    case 15: return Provider::perf_info;
    case 20: return Provider::image;
    case 24: return Provider::stack_walk;
    default: return Provider::other;
  }
}

std::uint64_t after_extended_items(Bytes record) {
  std::uint64_t offset = manifest_header.size;
  for (bool has_more = (field<std::uint16_t>(record, 4) & 1) != 0; has_more;) {
    const auto [size, type, link] = field<std::array<std::uint16_t, 3>>(record, offset);
    has_more = size > 0 && (link & 1) != 0;
    offset += size;
  }
  return offset;
}

// Fills in all but the payload, and returns that.
Bytes read_header(Bytes record, const HeaderKind& kind, Event& event) {
  const bool is_short = kind.size == perf_header.size;
  event.pointer_size = record[2] == kind.codes[1] ? 8 : 4;
  event.stamp = field<Stamp>(record, is_short ? 8 : 16);
  event.thread = is_short ? 0 : field<ThreadId>(record, 8);
  event.process = is_short ? 0 : field<ProcessId>(record, 12);
  if (kind.is_kernel) {
    event.version = record[0];
    event.id = record[6];
    event.provider = provider_of_group(record[7], event.id);
    // The values of processor counters may follow, and an index of a precise event.
    return slice(record, kind.size + 8 * ((record[1] & 7) + (record[1] >> 7)));
  }
  const bool has_manifest = kind.size == manifest_header.size;
  event.provider = provider_of(field<Guid>(record, 24));
  const bool is_clr = event.provider == Provider::clr || event.provider == Provider::clr_rundown;
  event.version = record[has_manifest ? 42 : 6];
  event.id = !has_manifest ? record[4] : is_clr ? field<std::uint16_t>(record, 40) : record[45];
  return slice(record, has_manifest ? after_extended_items(record) : kind.size);
}

// `compression` is a COMPRESSION_FORMAT of RtlCompressBuffer.
void require_plain_lz77(std::uint16_t compression) {
  enum Compression { not_said, lznt1 = 2, xpress, xpress_huffman };
  if (compression == xpress || compression == not_said) return;
  throw Error(fmt::format("the trace is compressed with {}, and only XPRESS can be read",
                          compression == lznt1            ? "LZNT1"
                          : compression == xpress_huffman ? "XPRESS Huffman"
                                                          : fmt::format("algorithm {}", compression)),
              "record or merge it without compression");
}

class Reader {
 public:
  explicit Reader(const Spend& spend) : spend_(spend) {}

  Trace read(Bytes file) {
    // In the first buffer this field is not its state.
    compression_ = field<std::uint16_t>(file, 44);
    read_session(slice(file, buffer_header_size));
    for (std::uint64_t offset = 0; offset < file.size();) {
      const auto size = field<std::uint32_t>(file, offset);
      // A file may have been made larger in advance.
      if (size == 0 && file.size() - offset >= buffer_header_size) break;
      const Bytes buffer = slice(file, offset, size);
      if (buffer.size() < buffer_header_size) {
        note_damage(offset, "the trace is cut short or damaged");
        break;
      }
      if (!read_buffer(buffer)) note_damage(offset, "a buffer is damaged");
      offset += size;
    }
    sort_by_time(trace_.events);
    return std::move(trace_);
  }

 private:
  void note_damage(std::uint64_t offset, std::string_view what) {
    if (trace_.damage.empty()) trace_.damage = fmt::format("byte {}: {}", offset, what);
  }

  // TRACE_LOGFILE_HEADER, which has two pointers in it.
  void read_session(Bytes record) {
    enum ClockKind { counter = 1, system_time, cycles };
    constexpr std::int64_t from_1601_to_1970 = 116'444'736'000'000'000;
    constexpr std::uint32_t windows_8 = 9200;
    const Bytes session = slice(record, system_header.size);
    const std::uint64_t clocks = field<std::uint32_t>(session, 44) == 4 ? 248 : 256;
    const auto clock = field<std::uint32_t>(session, clocks + 16);
    trace_.frequency = clock == system_time ? 10'000'000
                       : clock == cycles    ? std::int64_t{1'000'000} * field<std::uint32_t>(session, 52)
                                            : field<std::int64_t>(session, clocks);
    if (trace_.frequency <= 0) throw Error("the trace's header is cut short or damaged", "record it again");
    trace_.first_stamp = field<Stamp>(record, 16);
    const auto start =
        std::clamp(field<std::int64_t>(session, clocks + 8), from_1601_to_1970, from_1601_to_1970 * 3 / 2);
    trace_.started = std::chrono::nanoseconds(100 * (start - from_1601_to_1970));
    marks_interrupts_ = field<std::uint32_t>(session, 8) >= windows_8;
    trace_.lost_events = field<std::uint32_t>(session, 48);
    trace_.lost_buffers = field<std::uint32_t>(session, clocks + 20);
  }

  bool read_buffer(Bytes buffer) {
    constexpr std::uint16_t is_packed = 0x40;
    const auto filled = field<std::uint32_t>(buffer, 48);
    if (filled < buffer_header_size || filled > largest_buffer) return filled == 0;
    const std::uint64_t size = filled - buffer_header_size;
    if ((field<std::uint16_t>(buffer, 52) & is_packed) == 0)
      return filled <= buffer.size() && read_records(slice(buffer, buffer_header_size, size));
    require_plain_lz77(compression_);
    // Real buffers shrink to a tenth or so.
    if (size > 1024 * buffer.size()) return false;
    spend_(size);
    const auto plain = expand_lz77(slice(buffer, buffer_header_size), size);
    return plain && read_records(*plain);
  }

  bool read_records(Bytes rest) {
    while (rest.size() >= 8 && field<std::uint32_t>(rest, 0) != UINT32_MAX) {
      const HeaderKind* kind = kind_of(rest);
      const std::uint64_t size = field<std::uint16_t>(rest, kind != nullptr && kind->is_kernel ? 4 : 0);
      if (size < (kind != nullptr ? kind->size : 8) || size > rest.size()) return false;
      if (kind != nullptr) keep_if_needed(rest.first(size), *kind);
      rest = slice(rest, (size + 7) / 8 * 8);
    }
    return true;
  }

  void keep_if_needed(Bytes record, const HeaderKind& kind) {
    Event event;
    const Bytes payload = read_header(record, kind, event);
    if (!is_needed(event.provider, event.id)) return;
    // It may also make a thread, a process or a sample.
    spend_(4 * sizeof event + payload.size());
    kept_bytes_ += sizeof event + payload.size();
    if (kept_bytes_ > Trace::most_event_bytes)
      throw Error("the trace has over 4 GB of samples and stacks, which is the limit", "record for a shorter time");
    event.payload.assign(payload.begin(), payload.end());
    // The counts that PerfView has published for such traces go without the idle thread's interrupts.
    const std::size_t flags = event.pointer_size + 6U;
    if (!marks_interrupts_ && event.provider == Provider::perf_info && event.id == opcode::sample &&
        flags < payload.size() && field<ThreadId>(payload, event.pointer_size) == 0)
      event.payload[flags] = 0;
    trace_.events.push_back(std::move(event));
  }

  const Spend& spend_;
  Trace trace_;
  std::uint16_t compression_ = 0;
  bool marks_interrupts_ = false;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace

// There is no mark, but the first record always describes the session.
bool is_etl(Bytes file) {
  const Bytes record = slice(file, buffer_header_size);
  const HeaderKind* kind = kind_of(record);
  return kind != nullptr && kind->size == system_header.size && field<std::uint16_t>(record, 6) == 0 &&
         field<std::uint32_t>(file, 0) <= largest_buffer;
}

Trace read_etl(Bytes file, const Spend& spend) { return Reader(spend).read(file); }

}  // namespace sampler::attach::etw
