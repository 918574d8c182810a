#include "unwind/runtimes/dotnet/managed_roles.h"

#include <fmt/core.h>

#include "symbols/clr/precompiled_module.h"
#include "symbols/jit/jit_module.h"

namespace sampler::unwind::dotnet {
namespace {

Activity activity_of_method(std::string_view method) {
  constexpr std::array<std::pair<std::string_view, Activity>, 10> starts = {{
      {"System.Runtime.EH::", Activity::exceptions},
      {"System.Threading.Monitor::", Activity::monitors},
      {"System.Threading.Lock::", Activity::monitors},
      {"System.Threading.Lock+", Activity::monitors},
      {"System.Runtime.Loader.", Activity::loading},
      {"System.Runtime.CompilerServices.InitHelpers::", Activity::loading},
      {"System.Diagnostics.Tracing.NativeRuntimeEventSource::", Activity::tracing},
      {"System.GC::Collect", Activity::gc},
      {"System.GC::AllocateNewArray", Activity::allocation},
      {"System.RuntimeTypeHandle::InternalAlloc", Activity::allocation},
  }};
  if (method == "System.GC::CollectionCount") return Activity::none;
  for (const auto& [start, activity] : starts) {
    if (method.starts_with(start)) return activity;
  }
  return Activity::none;
}

}  // namespace

std::string method_at(const symbols::ModuleSet& modules, const Frame& frame) {
  if (frame.code == symbols::jit_code) return modules.jit().method_at(frame.offset).frames.back().system_name;
  const auto* module = dynamic_cast<const symbols::PrecompiledModule*>(&modules[frame.code]);
  const auto function = module != nullptr ? module->index_at(frame.offset) : std::nullopt;
  const auto method = function ? module->methods().method_of(*function) : std::nullopt;
  return method ? fmt::format("{}::{}", method->type, method->name) : "";
}

CodeRole ManagedRoles::of(const Frame& frame) {
  constexpr std::size_t most_frames = 100'000;
  if (frame.code == symbols::anonymous_code) return {CodeRole::program};
  if (known_.size() > most_frames) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(frame);
  if (is_new) entry->second = find(frame);
  return entry->second;
}

CodeRole ManagedRoles::find(const Frame& frame) const {
  bool is_in_core = false;
  if (frame.code == symbols::jit_code) {
    const symbols::Naming& naming = modules_.jit().method_at(frame.offset);
    if (naming.origin.kind == symbols::CodeKind::runtime ||
        naming.frames.back().system_name.find("::IL_STUB") != std::string::npos)
      return {CodeRole::helper};
    is_in_core = naming.origin.assembly == "System.Private.CoreLib" && naming.origin.class_name != "dynamicClass";
  } else {
    if (modules_[frame.code].is_stub(frame.offset)) return {CodeRole::helper};
    is_in_core = modules_[frame.code].file_name() == "System.Private.CoreLib.dll";
  }
  if (!is_in_core) return {CodeRole::program};
  return {CodeRole::helper, activity_of_method(method_at(modules_, frame))};
}

}  // namespace sampler::unwind::dotnet
