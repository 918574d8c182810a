#include "unwind/runtimes/go/go.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

std::span<const Detector> all_detectors() {
  static constexpr std::array all = {detect_python, detect_traced_dotnet, detect_hotspot, detect_node,
                                     detect_go,     detect_jit_maps};
  return all;
}

std::span<const Detector> module_detectors() { return {}; }

}  // namespace sampler::unwind
