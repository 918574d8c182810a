#include <algorithm>
#include <tuple>

#include "output/base/error.h"
#include "output/formats/compiler_feedback.h"
#include "output/profile/frames.h"
#include "output/profile/interner.h"
#include "output/query/pattern.h"

namespace sampler::output {

std::string_view linker_name(const Profile& profile, const Location& location, const Line& line) {
  static const Pattern runtime(
      R"(^\[|^(ld-(linux|musl)|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi)[.-]))");
  static const Pattern plain_name(R"(^[A-Za-z_][\w.$]*$)");
  const Function& function = profile.functions[line.function];
  if (!function.kind.empty() || runtime.matches(module_of(profile, location)) ||
      function.system_name.ends_with("@plt"))
    return {};
  if (!function.system_name.empty()) return function.system_name;
  // Folded stacks, and inlined C functions, have only the one name.
  return plain_name.matches(function.name) ? std::string_view(function.name) : std::string_view();
}

std::string write_symbol_order(const Profile& profile) {
  // Inlined code lies in its caller, so only a location's outermost function counts.
  Interner<std::string> names;
  std::vector<Index> name_of;
  name_of.reserve(profile.locations.size());
  for (const Location& location : profile.locations)
    name_of.push_back(names.add(linker_name(profile, location, location.lines.back())));

  struct Heat {
    Weight self = 0;
    Weight total = 0;
    const Stack* counted_in = nullptr;
    std::string_view name;
  };
  std::vector<Heat> heats(names.items().size());
  for (const Stack& stack : profile.stacks) {
    heats[name_of[stack.locations.front()]].self += stack.weight;
    for (const Index location : stack.locations) {
      Heat& heat = heats[name_of[location]];
      heat.name = names.items()[name_of[location]];
      if (std::exchange(heat.counted_in, &stack) != &stack) heat.total += stack.weight;
    }
  }
  std::erase_if(heats, [](const Heat& heat) { return heat.name.empty(); });
  if (heats.empty() && !profile.stacks.empty()) {
    throw Error("the profile has no linker names to order, outside managed code and runtime libraries",
                "use the .pb.gz file of a program that is not stripped, or run `sampler symbolize` on it first");
  }
  std::ranges::sort(heats, [](const Heat& a, const Heat& b) {
    return std::tie(b.self, b.total, a.name) < std::tie(a.self, a.total, b.name);
  });
  std::string text;
  for (const Heat& heat : heats) text.append(heat.name).append("\n");
  return text;
}

}  // namespace sampler::output
