#pragma once

#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::hotspot {

// The names of the innermost Java methods of a stack, with the inlined ones, leaf first.
class Calls {
 public:
  Calls() = default;
  Calls(const RuntimeContext& context, std::span<const Frame> frames, std::size_t most = 16) {
    for (const Frame& frame : frames) {
      if (names_.size() >= most) break;
      if (frame.code != symbols::jit_code) continue;
      const symbols::Naming& naming = context.modules.jit().method_at(frame.offset);
      if (naming.origin.kind != symbols::CodeKind::managed) continue;
      for (const symbols::SourceFrame& source : naming.frames) names_.push_back(source.name);
    }
  }

  std::string_view innermost() const { return names_.empty() ? std::string_view() : names_.front(); }

  // Those that the program has called, up to the first of its own. The JDK's further out only started it.
  std::span<const std::string> in_jdk() const {
    return {names_.begin(), std::ranges::find_if(names_, [](const std::string& name) {
              return !name.starts_with("java.") && !name.starts_with("jdk.") && !name.starts_with("sun.");
            })};
  }
  bool has(std::string_view name) const { return std::ranges::count(in_jdk(), name) > 0; }

 private:
  std::vector<std::string> names_;
};

}  // namespace sampler::unwind::hotspot
