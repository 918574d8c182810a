#include "unwind/go_frames.h"

#include <algorithm>
#include <initializer_list>

namespace sampler::unwind {

GoRole go_role(std::string_view function) {
  constexpr std::string_view assembly_suffix = ".abi0";
  if (function.ends_with(assembly_suffix)) function.remove_suffix(assembly_suffix.size());
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, function) != names.end();
  };
  if (is_one_of({"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall"})) return GoRole::root;
  if (is_one_of({"runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0"})) return GoRole::injected;
  if (is_one_of({"runtime.systemstack", "runtime.morestack", "runtime.asmcgocall", "runtime.cgocallback",
                 "runtime.nanotime1", "runtime.walltime", "runtime.vgetrandom1", "runtime.clone",
                 "runtime.switchToCrashStack0", "gogo"})) {
    return GoRole::switches_stacks;
  }
  return GoRole::ordinary;
}

}  // namespace sampler::unwind
