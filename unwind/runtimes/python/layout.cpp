#include "unwind/runtimes/python/layout.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

// These two publish nothing, so their offsets are those of their headers.
constexpr Layout version_11 = {
    11, {40, 360}, {0, 16, 0, 848}, {8, 16, 160, 152, 56}, {48, 32, 56, 69}, {112, 128, 136, 72, 184, 0}, 48, 72};
constexpr Layout version_12 = {
    12, {40, 0}, {0, 72, 384, 312}, {8, 16, 144, 136, 56}, {8, 0, 56, 70}, {112, 128, 136, 68, 192, 92}, 40, 56};

// `_PyRuntime` begins with a table of offsets.
std::optional<Layout> read_version_13(const attach::Process& process, std::uint64_t address) {
  constexpr std::uint64_t cookie = 0x7970'6775'6265'6478;  // "xdebugpy"
  enum Part {
    is_free_threaded = 2,
    runtime,
    interpreter = 6,
    thread = 19,
    frame = 28,
    code = 34,
    text = 67,
    collector = 71,
    count = 73
  };
  const std::vector<std::uint64_t> at = words_at(process, address, count);
  if (at.size() < count || at[0] != cookie || at[is_free_threaded] != 0) return std::nullopt;
  const Layout layout = {
      13,
      {at[runtime + 2], 0},
      {at[interpreter + 2], at[interpreter + 3], at[interpreter + 8], at[interpreter + 4] + at[collector + 1]},
      {at[thread + 2], at[thread + 3], at[thread + 6], at[thread + 5], at[thread + 4]},
      {at[frame + 1], at[frame + 2], at[frame + 3], at[frame + 5]},
      {at[code + 1], at[code + 3], at[code + 4], at[code + 5], at[code + 9], version_12.code.serial},
      at[text + 3],
      at[text + 3] + 16};
  const auto fit = [](std::size_t size, std::initializer_list<std::uint64_t> offsets) {
    return std::max(offsets) <= size - 8;
  };
  const bool fits =
      fit(thread_size, {layout.thread.next, layout.thread.interpreter, layout.thread.id, layout.thread.pthread,
                        layout.thread.frames}) &&
      fit(frame_size, {layout.frame.previous, layout.frame.code, layout.frame.instruction, layout.frame.owner}) &&
      fit(code_size, {layout.code.file, layout.code.name, layout.code.lines, layout.code.first_line});
  return fits && layout.ascii_text == version_12.ascii_text ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<Layout> find_layout(const attach::Process& process, std::uint64_t version,
                                  std::uint64_t runtime_address, std::uint64_t code_type) {
  std::optional<Layout> layout = version >> 16 == 0x30b   ? version_11
                                 : version >> 16 == 0x30c ? version_12
                                 : version >> 16 == 0x30d ? read_version_13(process, runtime_address)
                                                          : std::nullopt;
  if (!layout) return std::nullopt;
  layout->runtime_address = runtime_address;
  layout->code_type = code_type;
  return layout;
}

}  // namespace sampler::unwind::python
