#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

std::span<const Detector> all_detectors() {
  static constexpr std::array all = {detect_traced_dotnet};
  return all;
}

std::span<const Detector> module_detectors() { return {}; }

}  // namespace sampler::unwind
