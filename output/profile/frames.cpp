#include "output/profile/frames.h"

#include <algorithm>

namespace sampler::output {
namespace {

constexpr auto nowhere = std::string_view::npos;

bool is_bracketed(std::string_view name) { return name.starts_with('[') && name.ends_with(']'); }

}  // namespace

std::optional<Wait> parse_wait(std::string_view frame) {
  if (!is_bracketed(frame)) return std::nullopt;
  std::string_view text = frame.substr(1, frame.size() - 2);
  const auto split_off = [&](std::string_view separator) {
    const std::size_t at = text.find(separator);
    const std::string_view tail = at == nowhere ? "" : text.substr(at + separator.size());
    text = text.substr(0, at);
    return tail;
  };
  Wait wait;
  wait.object = split_off(": ");
  wait.call = split_off(" in ");
  wait.state = text;
  if (text == "sleeping" || text == "disk wait" || text == "stopped") return wait;
  return std::nullopt;
}

bool is_marker(std::string_view frame) {
  return frame == marker::incomplete || frame == marker::unsampled || frame == marker::not_stopped ||
         frame == marker::not_own || parse_wait(frame);
}

bool is_runtime_row(std::string_view frame) { return frame == "[runtime]" || frame.starts_with("[runtime: "); }

bool is_offset(std::string_view frame) { return frame.find("+0x") != nowhere || frame.starts_with("0x"); }

CodeKind kind_of(const Profile& profile, const Location& location, const Function& function) {
  const std::string_view name = function.name;
  const std::string_view module = module_of(profile, location);
  if (parse_wait(name)) return CodeKind::wait;
  // These endings are how other tools mark kinds in folded stacks.
  if (function.kind == code::kernel || module.starts_with("[kernel") || name == marker::kernel ||
      name.ends_with("_[k]"))
    return CodeKind::kernel;
  if (function.kind == code::managed || name.ends_with("_[j]") || name.ends_with("_[i]")) return CodeKind::managed;
  if (function.kind == code::runtime || is_runtime_row(name)) return CodeKind::runtime;
  if (is_bracketed(name) || is_offset(name)) return CodeKind::unknown;
  return is_shared_library(module) || name.ends_with("@plt") ? CodeKind::library : CodeKind::program;
}

bool is_shared_library(std::string_view module) {
  return module.ends_with(".so") || module.find(".so.") != nowhere || module.ends_with(".dll") ||
         module == "[vdso]";
}

std::string_view base_name(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::string_view module_of(const Profile& profile, const Location& location) {
  return location.mapping ? base_name(profile.mappings[*location.mapping].path) : std::string_view();
}

std::string_view scope_of(std::string_view function) {
  if (is_bracketed(function) || function.find("+0x") != nowhere) return {};
  std::size_t last_separator = 0;
  int depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    const std::string_view rest = function.substr(at);
    const bool starts_part = depth == 0 && (at == 0 || function[at - 1] == ':');
    // What follows is not balanced, as in "operator<", or lies inside a function.
    if (starts_part && (rest.starts_with("operator") || rest.starts_with('{'))) break;
    if (std::string_view("<([{").find(rest.front()) != nowhere) ++depth;
    if (std::string_view(">)]}").find(rest.front()) != nowhere) depth = std::max(depth - 1, 0);
    if (depth > 0 || (!rest.starts_with("::") && rest.front() != '.')) continue;
    const bool follows_parameters = rest.front() == ':' && at > 0 && function[at - 1] == ')' &&
                                    !function.substr(0, at).ends_with("(anonymous namespace)");
    if (follows_parameters) break;
    if (at == 0 || function[at - 1] != '.') last_separator = at;
  }
  return function.substr(0, last_separator);
}

}  // namespace sampler::output
