#include "tests/support/traces.h"

namespace sampler::test {
namespace {

using namespace attach::etw;

std::string wide(const std::string& ascii) {
  std::string text;
  for (const char letter : ascii + '\0') text += {letter, '\0'};
  return text;
}

std::string padded(std::string bytes, std::size_t size) {
  bytes.resize(size);
  return bytes;
}

std::string record_of(const Event& event) {
  const std::string payload(event.payload.begin(), event.payload.end());
  const bool is_wide = event.pointer_size == 8;
  const auto size = [&](std::size_t header) { return static_cast<std::uint16_t>(header + payload.size()); };
  const auto kind = [&](int narrow) { return static_cast<std::uint16_t>(0xc000 + narrow + (is_wide ? 1 : 0)); };
  std::string header;
  if (event.provider == Provider::clr || event.provider == Provider::clr_rundown) {
    // With an extended item.
    header = padded(bytes_of(size(96), kind(0x12), 1, event.thread, event.process, event.stamp,
                             guid_of(event.provider), event.id),
                    80) +
             bytes_of(16, 8 << 16, 0UL);
  } else {
    const int group = event.provider == Provider::thread                                    ? 5
                      : event.provider == Provider::perf_info                               ? 15
                      : event.provider == Provider::stack_walk                              ? 24
                      : event.provider == Provider::image && event.id != opcode::image_load ? 20
                                                                                            : 3;
    const auto hook = static_cast<std::uint16_t>(group << 8 | event.id);
    const std::uint16_t version = event.version;
    header = group == 15 || group == 24 ? bytes_of(version, kind(0x10), size(16), hook, event.stamp)
                                        : bytes_of(version, kind(1), size(32), hook, 0UL, event.stamp, 0UL);
  }
  return padded(header + payload, (header.size() + payload.size() + 7) / 8 * 8);
}

// Only repeats of the last byte become matches.
std::string packed(const std::string& plain) {
  std::string bytes;
  std::size_t flags = 0;
  for (std::size_t at = 0, count = 0; at < plain.size(); ++count) {
    if (count % 32 == 0) flags = (bytes += bytes_of(0)).size() - 4;
    const std::size_t run =
        at == 0 ? 0
                : std::min<std::size_t>(std::min(plain.find_first_not_of(plain[at - 1], at), plain.size()) - at, 9);
    const std::size_t bit = 31 - count % 32;
    if (run >= 3) bytes[flags + bit / 8] = static_cast<char>(bytes[flags + bit / 8] | 1 << bit % 8);
    bytes += run >= 3 ? bytes_of(static_cast<std::uint16_t>(run - 3)) : plain.substr(at, 1);
    at += run >= 3 ? run : 1;
  }
  return bytes;
}

std::string buffer_of(const std::string& records, bool is_packed) {
  const std::string body = is_packed ? packed(records) : records + std::string(64, '\xff');
  return padded(padded(bytes_of(static_cast<int>(72 + body.size())), 48) +
                    bytes_of(static_cast<int>(72 + records.size()), is_packed ? 0x40 : 0),
                72) +
         body;
}

}  // namespace

std::string TraceBuilder::pointers(const Addresses& values) const {
  std::string bytes;
  for (const std::uint64_t value : values) bytes += bytes_of(value).substr(0, pointer_size_);
  return bytes;
}

void TraceBuilder::add(Provider provider, std::uint16_t id, const std::string& payload, int process) {
  events_.push_back({provider, 4, pointer_size_, id, process, 0, now++, {payload.begin(), payload.end()}});
}

void TraceBuilder::process(std::uint16_t opcode, int id, const std::string& name, int parent) {
  const std::string user = pointers({0x1000, 0}) + bytes_of(0x0101, 0x05000000, 18);
  add(Provider::process, opcode,
      pointers({1}) + bytes_of(id, parent, 0, 0) + pointers({1}) + bytes_of(0) + user + name + '\0' + wide(name));
}

void TraceBuilder::thread(std::uint16_t opcode, int process, int id, const std::string& name) {
  add(Provider::thread, opcode,
      bytes_of(process, id) + (opcode == opcode::thread_name ? "" : pointers(Addresses(7)) + bytes_of(0UL)) +
          wide(name));
}

void TraceBuilder::image(std::uint16_t opcode, int process, std::uint64_t start, const std::string& path) {
  add(Provider::image, opcode,
      pointers({start, 0x10000}) + bytes_of(process, 1, 2, 0) + pointers({0}) + bytes_of(0UL, 0UL) + wide(path));
}

void TraceBuilder::interval(std::uint16_t opcode, std::uint32_t stamps, std::uint32_t before) {
  add(Provider::perf_info, opcode, bytes_of(0, stamps, before));
}

Stamp TraceBuilder::sample(int thread, std::uint64_t address, bool in_interrupt) {
  add(Provider::perf_info, opcode::sample, pointers({address}) + bytes_of(thread, in_interrupt ? 0x10001 : 1));
  return events_.back().stamp;
}

void TraceBuilder::stack(Stamp of, int process, int thread, const Addresses& frames) {
  add(Provider::stack_walk, opcode::stack, bytes_of(of, process, thread) + pointers(frames));
}

void TraceBuilder::stack_key(std::uint16_t opcode, Stamp of, int process, int thread, std::uint64_t key) {
  add(Provider::stack_walk, opcode, bytes_of(of, process, thread) + pointers({key}));
}

void TraceBuilder::define_key(std::uint64_t key, const Addresses& frames) {
  add(Provider::stack_walk, opcode::key_dropped, pointers({key}) + pointers(frames));
}

void TraceBuilder::method(Provider provider, std::uint16_t id, int process, std::uint64_t start,
                          const std::string& name) {
  add(provider, id,
      bytes_of(std::hash<std::string>()(name), 1UL, start, 0x100, 0x6000001, 8) + wide("Shop.Cart") + wide(name) +
          wide("void ()"),
      process);
}

std::string TraceBuilder::etl(bool is_packed, std::uint32_t windows_build) const {
  const std::string session =
      padded(padded(bytes_of(0UL, windows_build), 44) + bytes_of(static_cast<int>(pointer_size_)),
             pointer_size_ == 8 ? 256 : 248) +
      bytes_of(frequency, 133'000'000'000'000'000L, 1, 0);
  std::string file = buffer_of(bytes_of(pointer_size_ == 8 ? 0xc0020002 : 0xc0010002,
                                        static_cast<int>(32 + session.size()), 0UL, 1000UL, 0UL) +
                                   session,
                               false);
  constexpr char xpress = 3;
  file[44] = is_packed ? xpress : 0;
  std::array<std::string, 2> processors;
  for (std::size_t index = 0; index < events_.size(); ++index) processors[index % 2] += record_of(events_[index]);
  return file + buffer_of(processors[1], is_packed) + buffer_of(processors[0], is_packed);
}

TraceBuilder small_trace(std::uint8_t pointer_size) {
  TraceBuilder trace(pointer_size);
  for (const auto& [id, name] : {std::pair(8, "shop.exe"), std::pair(16, "tool.exe")}) {
    trace.process(opcode::there_at_start, id, name);
    trace.thread(opcode::there_at_start, id, id + 4);
    trace.image(opcode::there_at_start, id, 0x10000, std::string(R"(\Device\HarddiskVolume9\)") + name);
    trace.image(opcode::there_at_start, id, 0x70000, R"(\SystemRoot\System32\ntdll.dll)");
  }
  trace.method(Provider::clr, 143, 8, 0x50000, "Sum");
  for (const std::uint64_t leaf : {0x10010, 0x10010, 0x50010})
    trace.stack(trace.sample(12, leaf), 8, 12, {leaf, 0x10021, 0x70031});
  trace.stack(trace.sample(20, 0x10040), 16, 20, {0x10040, 0x70031});
  return trace;
}

}  // namespace sampler::test
