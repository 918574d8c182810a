#include "unwind/go_frames.h"

#include <algorithm>
#include <initializer_list>

#include "unwind/code_patterns.h"

namespace sampler::unwind {

std::string_view plain_go_name(std::string_view function) {
  constexpr std::string_view assembly_suffix = ".abi0";
  if (function.ends_with(assembly_suffix)) function.remove_suffix(assembly_suffix.size());
  return function;
}

GoRole go_role(std::string_view function) {
  const auto is_one_of = [name = plain_go_name(function)](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  // After `mcall` and `morestack`, the goroutine may be running on another thread, or on a new stack.
  if (is_one_of({"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.morestack"}))
    return GoRole::root;
  if (is_one_of({"runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0"})) return GoRole::injected;
  if (is_one_of({"runtime.clone", "runtime.switchToCrashStack0", "gogo"})) return GoRole::leaves;
  if (is_one_of({"runtime.systemstack"})) return GoRole::runs_closure;
  if (is_one_of({"runtime.asmcgocall"})) return GoRole::calls_c;
  if (is_one_of({"runtime.cgocallback"})) return GoRole::called_by_c;
  // These realign sp to call C, and so are crossed in the same way as those that call the vdso.
  if (frame_pointer_rule() != nullptr &&
      is_one_of({"runtime.callCgoMmap", "runtime.callCgoMunmap", "runtime.callCgoSigaction", "runtime.sigfwd",
                 "runtime.asmcgocall_no_g"}))
    return GoRole::calls_vdso;
  // On arm64, `time.now` is an ordinary caller of these.
  const bool calls_vdso = is_one_of({"runtime.nanotime1", "runtime.walltime", "runtime.vgetrandom1"}) ||
                          (is_one_of({"time.now"}) && frame_pointer_rule() != nullptr);
  return calls_vdso ? GoRole::calls_vdso : GoRole::ordinary;
}

}  // namespace sampler::unwind
