#include "output/formats/firefox_stacks.h"

#include <algorithm>
#include <unordered_map>

#include "output/base/text.h"
#include "output/profile/frames.h"

namespace sampler::output::firefox {
namespace {

static_assert(other_category == static_cast<Index>(CodeKind::unknown));

constexpr int library_resource = 1;
constexpr Index deepest_inlining = 255;  // the viewer keeps the depth in a byte

std::string line_or_null(std::uint32_t line) { return line != 0 ? std::to_string(line) : "null"; }

}  // namespace

SharedTables::SharedTables(const Profile& profile)
    : profile_(profile), namesakes_(profile), function_rows_(namesakes_.count()) {
  add_functions();
  add_stacks();
}

Index SharedTables::add_module(std::string_view path, std::string_view build_id) {
  const auto [entry, is_new] = module_rows_.try_emplace({path, build_id}, modules_.length());
  if (!is_new) return entry->second;
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  libraries_.push_back(fmt::format(
      R"({{"name":{0},"path":{1},"debugName":{0},"debugPath":{1},"codeId":{2},"breakpadId":"","arch":""}})",
      json_string(name), json_string(path), build_id.empty() ? "null" : json_string(build_id)));
  return modules_.add(entry->second, add_string(name), "null", library_resource);
}

std::optional<Index> SharedTables::add_module(const Location& location, const Function& function) {
  if (!function.assembly.empty()) return add_module(function.assembly);
  if (!location.mapping || function.kind == code::managed) return std::nullopt;
  const Mapping& mapping = profile_.mappings[*location.mapping];
  return add_module(mapping.path, mapping.build_id);
}

void SharedTables::add_functions() {
  for (const Location& location : profile_.locations) {
    for (const Line& line : location.lines) {
      const Function& function = profile_.functions[line.function];
      const Index row = namesakes_.of(location, line);
      FunctionRow& known = function_rows_[row];
      if (known.source != nullptr && known.source->file == namesakes_.home(row).file) continue;
      known.source = &function;
      known.module = add_module(location, function);
    }
  }
  for (auto& [source, module, name] : function_rows_) {
    name = add_string(source->name.empty() ? marker::unnamed : source->name);
    functions_.add(name, module ? std::int64_t{*module} : -1,
                   source->file.empty() ? "null" : std::to_string(add_source(source->file)),
                   line_or_null(source->start_line), "null", false, false);
  }
}

Index SharedTables::add_source(std::string_view file) {
  const auto [entry, is_new] = source_rows_.try_emplace(file, sources_.length());
  if (is_new) sources_.add(add_string(file), "null");
  return entry->second;
}

// The viewer marks a call as inlined only if it has the symbol of the function that it was inlined into.
Index SharedTables::add_symbol(Index function) {
  const FunctionRow& row = function_rows_[function];
  const auto [entry, is_new] = symbol_rows_.try_emplace(function, symbols_.length());
  if (is_new) symbols_.add(row.module ? *row.module : add_module("[no module]"), row.name, 0, "null");
  return entry->second;
}

// The outermost first. They have no addresses, which the viewer uses only to ask a symbol server for code.
std::vector<Index> SharedTables::add_frames(const Location& location) {
  const Index outermost = namesakes_.of(location, location.lines.back());
  std::vector<Index> rows;
  for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
    const Function& function = profile_.functions[line->function];
    const Index function_row = namesakes_.of(location, *line);
    // The file belongs to the function, so a line of another file would point at the wrong code.
    const Index number = function.file == function_rows_[function_row].source->file ? line->number : 0;
    const auto category = static_cast<Index>(kind_of(profile_, location, function));
    const Index depth = std::min(static_cast<Index>(rows.size()), deepest_inlining);
    const auto symbol = depth > 0 ? std::optional(add_symbol(outermost)) : std::nullopt;
    const auto [entry, is_new] =
        frame_rows_.try_emplace({function_row, number, category, depth, symbol}, frames_.length());
    if (is_new) frames_.add(function_row, line_or_null(number), category, depth, or_null(symbol), 0, -1, "null", 0);
    rows.push_back(entry->second);
  }
  return rows;
}

void SharedTables::add_stacks() {
  std::vector<std::vector<Index>> frames_at(profile_.locations.size());
  std::unordered_map<std::uint64_t, Index> rows;  // by caller and frame
  for (const Stack& stack : profile_.stacks) {
    std::optional<Index> caller;
    for (auto location = stack.locations.rbegin(); location != stack.locations.rend(); ++location) {
      if (frames_at[*location].empty()) frames_at[*location] = add_frames(profile_.locations[*location]);
      for (const Index frame : frames_at[*location]) {
        const std::uint64_t key = std::uint64_t{caller.value_or(UINT32_MAX)} << 32 | frame;
        const auto [entry, is_new] = rows.try_emplace(key, stacks_.length());
        if (is_new) stacks_.add(or_null(caller), frame);
        caller = entry->second;
      }
    }
    stack_rows_.push_back(caller.value_or(0));
  }
}

std::string SharedTables::members() const {
  std::vector<std::string> strings(strings_.items().size());
  std::ranges::transform(strings_.items(), strings.begin(), json_string);
  return fmt::format(R"("libs":[{}],"shared":{{"stringArray":[{}],"resourceTable":{{{}}},"sources":{{{}}},)"
                     R"("nativeSymbols":{{{}}},"funcTable":{{{}}},"frameTable":{{{}}},"stackTable":{{{}}}}})",
                     fmt::join(libraries_, ","), fmt::join(strings, ","), modules_.members(), sources_.members(),
                     symbols_.members(), functions_.members(), frames_.members(), stacks_.members());
}

}  // namespace sampler::output::firefox
