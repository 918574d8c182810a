#include "unwind/runtimes/node/functions.h"

#include <fmt/core.h>

#include "attach/base/paths.h"
#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

constexpr std::size_t most_functions = 200'000;
constexpr std::size_t most_lines = 4'000'000;
constexpr std::uint64_t longest_script = 64U << 20;

// V8 itself lists them only when it has had to print a position.
std::vector<std::uint32_t> find_line_ends(const attach::Process& process, const std::vector<Heap::Piece>& pieces) {
  constexpr std::uint64_t at_once = 64U << 10;
  std::vector<std::uint32_t> ends;
  std::uint32_t position = 0;
  unsigned previous = 0;
  for (const Heap::Piece& piece : pieces) {
    for (std::uint64_t done = 0; done < piece.length; done += at_once) {
      const std::uint64_t size = std::min(piece.length - done, at_once) * piece.width;
      const std::vector<std::uint8_t> bytes = process.read_bytes(piece.address + done * piece.width, size);
      if (bytes.size() < size || position > longest_script || ends.size() > most_lines) return {};
      for (std::size_t at = 0; at < size; at += piece.width, ++position) {
        const unsigned letter = piece.width == 1 ? bytes[at] : bytes[at] | bytes[at + 1] << 8U;
        if (letter == '\r' || (letter == '\n' && previous != '\r') || letter == 0x2028 || letter == 0x2029)
          ends.push_back(position);
        previous = letter;
      }
    }
  }
  if (!pieces.empty()) ends.push_back(position);
  return ends;
}

struct ScopeFields {
  std::uint64_t name = 0;
  std::uint64_t inferred_name = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

// After the names and kinds of its captured variables come its name, that name's slot, and the name that V8 has
// inferred. Before V8 12.8 its two positions follow those; later they come first.
ScopeFields fields_of(const Heap& heap, std::uint64_t scope) {
  constexpr std::uint64_t fewest_in_a_table = 75;
  const auto& layout = heap.layout.scope;
  const auto slot = [&](std::uint64_t index) { return heap.field(scope, 8 + 8 * index); };
  const std::uint64_t locals = slot(layout.local_count) >> 32;
  const std::uint64_t name = layout.locals + locals + (locals < fewest_in_a_table ? locals : 1);
  const std::uint64_t inferred_name = slot(name + 2);
  const std::uint64_t positions =
      layout.starts_with_positions ? layout.locals - 2 : name + (is_object(inferred_name) ? 3 : 2);
  return {slot(name), inferred_name, slot(positions), slot(positions + 1)};
}

}  // namespace

// A string has the hash of its letters, and their number, after its map.
std::uint64_t name_hash_of(const Heap& heap, std::uint64_t shared) {
  constexpr std::uint64_t hash_and_length = 8;
  const std::uint64_t name = heap.field(shared, heap.layout.shared.name_or_scope);
  const ScopeFields fields =
      heap.type_of(name) == heap.layout.type.scope ? fields_of(heap, name) : ScopeFields{name};
  const std::uint64_t own = heap.field(fields.name, hash_and_length);
  return mix(
      {own, own >> 32 == 0 ? heap.field(fields.inferred_name, hash_and_length) : 0, fields.start, fields.end});
}

Function Function::without_script() const {
  Function function = {{source.system_name, source.system_name}, nullptr, start, end};
  if (!script) return function;
  function.script = std::make_shared<const Script>(Script{script->id, "[freed script]"});
  function.source.file = function.script->name;
  return function;
}

std::uint64_t mark_of(const Layout& layout, std::uint64_t shared, attach::Bytes contents, std::uint64_t script_id) {
  return mix({shared, script_id, word_in(contents, layout.shared.name_or_scope),
              word_in(contents, layout.shared.script),
              symbols::ByteReader(contents, layout.shared.number).read<std::uint32_t>()});
}

std::uint64_t script_id_address(const Layout& layout, attach::Bytes contents) {
  const std::uint64_t script = word_in(contents, layout.shared.script);
  return is_object(script) ? script - 1 + layout.script.id : 0;
}

std::uint32_t Script::line_at(std::int64_t position) const {
  const auto end = std::ranges::lower_bound(line_ends, position);
  return end != line_ends.end() ? first_line + static_cast<std::uint32_t>(end - line_ends.begin()) : 0;
}

symbols::SourceFrame Function::at(std::int64_t position) const {
  symbols::SourceFrame frame = source;
  if (script && position >= start && position <= end) frame.line = script->line_at(position);
  return frame;
}

std::uint64_t Functions::mark_now(std::uint64_t shared) const {
  const std::vector<std::uint8_t> contents = heap_.process.read_bytes(shared - 1, shared_size);
  return mark_of(heap_.layout, shared, contents, word_at(heap_.process, script_id_address(heap_.layout, contents)));
}

// A script may be moved, and each worker thread numbers its own.
std::shared_ptr<const Script> Functions::find_script(std::uint64_t script) {
  const auto& field = heap_.layout.script;
  if (heap_.type_of(script) != heap_.layout.type.script) return nullptr;
  const std::vector<Heap::Piece> pieces = heap_.pieces_of(heap_.field(script, field.source));
  std::uint64_t length = 0;
  for (const Heap::Piece& piece : pieces) length += piece.length;
  std::string name = heap_.name_in(heap_.field(script, field.name));
  auto& known = scripts_[{heap_.field(script, field.id), length, name}];
  if (known) return known;
  constexpr std::string_view as_url = "file://";
  if (name.starts_with(as_url)) name.erase(0, as_url.size());
  known = std::make_shared<const Script>(
      Script{heap_.field(script, field.id), name.empty() ? "[eval]" : name,
             static_cast<std::uint32_t>(heap_.field(script, field.first_line) >> 32) + 1,
             find_line_ends(heap_.process, pieces)});
  lines_ += known->line_ends.size() + 16;
  return known;
}

void Functions::read_scope(std::uint64_t scope, Function& function) const {
  const ScopeFields fields = fields_of(heap_, scope);
  function.source.system_name = heap_.name_in(fields.name);
  if (function.source.system_name.empty()) function.source.system_name = heap_.name_in(fields.inferred_name);
  function.start = number_in(fields.start);
  function.end = number_in(fields.end);
}

std::optional<Function> Functions::read(std::uint64_t shared) {
  const Layout& layout = heap_.layout;
  if (heap_.type_of(shared) != layout.type.shared) return std::nullopt;
  Function function = {{}, find_script(heap_.field(shared, layout.shared.script))};
  symbols::SourceFrame& source = function.source;
  const std::uint64_t name = heap_.field(shared, layout.shared.name_or_scope);
  if (heap_.type_of(name) == layout.type.scope) {
    read_scope(name, function);
  } else {
    source.system_name = heap_.name_in(name);
  }
  if (function.script) {
    source.file = function.script->name;
    source.start_line = function.script->line_at(function.start);
  }
  source.name = source.system_name;
  // V8 names the wrapper of an exported WebAssembly function by that function's index.
  if (function.end == 0 && !source.name.empty() && source.name.find_first_not_of("0123456789") == std::string::npos)
    source.name = fmt::format("wasm-function[{}] [wrapper]", source.system_name);
  if (source.name.empty()) {
    source.system_name = "(anonymous)";
    source.name = function.script
                      ? fmt::format("(anonymous) {}:{}", attach::file_name_of(source.file), source.start_line)
                      : source.system_name;
  }
  return function;
}

std::shared_ptr<const Function> Functions::find(std::uint64_t shared, std::uint64_t mark) {
  if (const auto known = known_.find(mark); known != known_.end()) return known->second;
  if (!is_object(shared) || mark_now(shared) != mark) return nullptr;
  if (known_.size() > most_functions || lines_ > most_lines) {
    known_.clear();
    scripts_.clear();
    lines_ = 0;
  }
  std::optional<Function> function = read(shared);
  // The collector may have moved one of its parts meanwhile.
  const std::optional<Function> again = function ? read(shared) : std::nullopt;
  if (!again || again->source.name != function->source.name || !again->is_same(*function) ||
      mark_now(shared) != mark)
    return nullptr;
  function->name_hash = name_hash_of(heap_, shared);
  function->epoch = heap_.epoch();
  return known_[mark] = std::make_shared<const Function>(std::move(*function));
}

}  // namespace sampler::unwind::node
