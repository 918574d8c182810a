#include "unwind/runtimes/python/layout.h"

#include <array>
#include <map>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

// These publish nothing, so their offsets are those of their headers.
constexpr std::array<Layout, 5> built_in = {{
    {8,
     {32, 1152, 544},
     {0, 8, 0, 0, 56},
     {8, 16, 0, 176, 24},
     {120, 24, 32, 104, 96, 116},
     {104, 112, 120, 40},
     48,
     72},
    {9,
     {32, 352},
     {0, 8, 0, 816, 856},
     {8, 16, 0, 176, 24},
     {120, 24, 32, 104, 96, 116},
     {104, 112, 120, 40},
     48,
     72},
    {10,
     {32, 352},
     {0, 8, 0, 816, 856},
     {8, 16, 0, 176, 24},
     {120, 24, 32, 96, 88, 108},
     {104, 112, 120, 40},
     48,
     72},
    {11,
     {40, 360},
     {0, 16, 0, 848, 888},
     {8, 16, 160, 152, 56},
     {80, 48, 32, 56, 69},
     {112, 128, 136, 72, 184},
     48,
     72},
    {12,
     {40},
     {0, 72, 384, 312, 944},
     {8, 16, 144, 136, 56},
     {80, 8, 0, 56, 70},
     {112, 128, 136, 68, 192, 92},
     40,
     56},
}};

// From 3.13 `_PyRuntime` begins with a table of offsets, which does not describe itself. These are indexes in it.
struct TableShape {
  unsigned minor = 0;
  std::size_t collector_state = 0;  // which the modules follow, and 4 places later the GIL
  std::size_t thread = 0;
  std::size_t pthread = 0;
  std::size_t frame = 0;
  std::size_t code = 0;
  std::size_t text = 0;
  std::size_t collector = 0;
};

constexpr std::array<TableShape, 3> table_shapes = {{
    {15, 11, 22, 30, 39, 47, 89, 94},
    {14, 11, 22, 27, 31, 39, 77, 81},
    {13, 10, 19, 24, 28, 34, 67, 71},
}};

std::optional<Layout> read_table(const attach::Process& process, std::uint64_t address, const TableShape& shape) {
  constexpr std::uint64_t cookie = 0x7970'6775'6265'6478;  // "xdebugpy"
  enum Part : std::uint8_t { is_free_threaded = 2, runtime, interpreter = 6 };
  const std::vector<std::uint64_t> at = words_at(process, address, shape.collector + 2);
  if (at.size() < shape.collector + 2 || at[0] != cookie) return std::nullopt;
  Layout layout = built_in.back();
  layout.minor = shape.minor;
  layout.is_free_threaded = at[is_free_threaded] != 0;
  const bool has_copies = layout.is_free_threaded && shape.minor >= 14;
  const auto field = [&](std::size_t index) { return at[index] - layout.fields_of(0); };
  layout.runtime = {at[runtime + 2]};
  layout.interpreter = {at[interpreter + 2], at[interpreter + 3], at[shape.collector_state + 4],
                        at[shape.collector_state] + at[shape.collector + 1], at[shape.collector_state + 1]};
  layout.thread = {at[shape.thread + 2], at[shape.thread + 3], at[shape.pthread + 1], at[shape.pthread],
                   at[shape.thread + 4]};
  layout.frame = {layout.frame.size,
                  at[shape.frame + 1],
                  at[shape.frame + 2],
                  at[shape.frame + 3],
                  at[shape.frame + 5],
                  0,
                  has_copies ? at[shape.frame + 7] : 0};
  layout.code = {field(shape.code + 1),
                 field(shape.code + 3),
                 field(shape.code + 4),
                 field(shape.code + 5),
                 field(shape.code + 9),
                 layout.code.serial,
                 has_copies ? field(shape.code + 10) : 0};
  const auto fit = [](std::size_t size, std::initializer_list<std::uint64_t> offsets) {
    return std::max(offsets) <= size - 8;
  };
  const bool fits = fit(thread_size, {layout.thread.next, layout.thread.interpreter, layout.thread.id,
                                      layout.thread.pthread, layout.thread.frames}) &&
                    fit(layout.frame.size, {layout.frame.previous, layout.frame.code, layout.frame.instruction}) &&
                    layout.frame.owner < layout.frame.size &&
                    fit(code_size, {layout.code.file, layout.code.name, layout.code.lines, layout.code.first_line});
  const bool has_usual_strings =
      field(shape.text + 1) == 32 && field(shape.text + 2) == 16 && field(shape.text + 3) == layout.ascii_text;
  return fits && has_usual_strings ? std::optional(layout) : std::nullopt;
}

std::optional<Layout> layout_of(const attach::Process& process, const Installation& python) {
  const auto* const known = std::ranges::find(built_in, python.minor, &Layout::minor);
  if (known != built_in.end()) return *known;
  for (const TableShape& shape : table_shapes) {
    if (python.minor != shape.minor && python.minor <= table_shapes.front().minor) continue;
    if (auto layout = read_table(process, python.runtime, shape)) return layout;
  }
  return std::nullopt;
}

// The offsets of the attributes that a type reads straight from its instances.
std::map<std::string, std::uint64_t> members_of(const attach::Process& process, const Layout& layout,
                                                std::uint64_t type) {
  constexpr std::uint64_t members_in_type = 240;
  constexpr std::size_t member_words = 5;
  constexpr std::size_t most_members = 32;
  const std::vector<std::uint64_t> table =
      words_at(process, word_at(process, layout.fields_of(type) + members_in_type), member_words * most_members);
  std::map<std::string, std::uint64_t> members;
  for (std::size_t at = 0; at + member_words <= table.size() && table[at] != 0; at += member_words)
    members[name_at(process, table[at])] = table[at + 2] - layout.fields_of(0);
  return members;
}

}  // namespace

std::optional<Layout> find_layout(const attach::Process& process, const Installation& python) {
  std::optional<Layout> layout = layout_of(process, python);
  if (!layout) return std::nullopt;
  layout->id_in_pthread = python.id_in_pthread;
  layout->runtime_address = python.runtime;
  layout->code_type = python.code_type;
  return layout;
}

bool is_confirmed(const attach::Process& process, const Installation& python, const Layout& layout) {
  auto code = members_of(process, layout, python.code_type);
  const bool has_same_code = code["co_filename"] == layout.code.file &&
                             code[layout.has_frame_objects() ? "co_name" : "co_qualname"] == layout.code.name &&
                             code[layout.minor < 10 ? "co_lnotab" : "co_linetable"] == layout.code.lines &&
                             code["co_firstlineno"] == layout.code.first_line;
  if (!layout.has_frame_objects()) return has_same_code;
  auto frame = members_of(process, layout, python.frame_type);
  return has_same_code && frame["f_back"] == layout.frame.previous && frame["f_code"] == layout.frame.code;
}

}  // namespace sampler::unwind::python
