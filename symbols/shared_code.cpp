#include "symbols/shared_code.h"

#include <fmt/core.h>

#include <set>

namespace sampler::symbols {
namespace {

constexpr std::string_view shared_ending = " [shared code]";

std::span<const SourceFrame> functions_sharing(const CodePlace& place) {
  return place.module != nullptr ? place.module->functions_at(place.address) : std::span<const SourceFrame>();
}

// Debug information describes one copy of a caller that is itself shared, and another copy may call something else.
std::optional<std::string> callee_of(const CodePlace& caller, const SourceFrame* known_as) {
  if (caller.module == nullptr) return std::nullopt;
  const std::span<const SourceFrame> callers = caller.module->functions_at(caller.address);
  if (!callers.empty() &&
      (known_as == nullptr || std::ranges::count(callers, known_as->name, &SourceFrame::name) > 1))
    return std::nullopt;
  const auto site = caller.module->call_at(caller.address);
  return site && (callers.empty() || site->caller == known_as->name) ? std::optional(site->callee) : std::nullopt;
}

}  // namespace

std::optional<std::string> shared_name(ModuleNames& module, std::uint64_t address) {
  std::set<std::string_view> names;
  for (const SourceFrame& function : functions_sharing({&module, address})) names.insert(function.name);
  if (names.size() < 2) return std::nullopt;
  return fmt::format("{} or {}{}", *names.begin(),
                     names.size() == 2 ? std::string(*names.rbegin()) : fmt::format("{} others", names.size() - 1),
                     shared_ending);
}

bool is_shared(const Naming& naming) { return naming.frames.back().name.ends_with(shared_ending); }

std::vector<const SourceFrame*> tell_apart(std::span<const CodePlace> stack) {
  std::vector<const SourceFrame*> known(stack.size());
  for (std::size_t caller = stack.size(); caller-- > 1;) {
    const std::span<const SourceFrame> functions = functions_sharing(stack[caller - 1]);
    const auto callee = functions.empty() ? std::nullopt : callee_of(stack[caller], known[caller]);
    // It is none of them if that function has jumped on.
    const auto found = callee ? std::ranges::find(functions, *callee, &SourceFrame::name) : functions.end();
    if (found != functions.end()) known[caller - 1] = &*found;
  }
  return known;
}

}  // namespace sampler::symbols
