#pragma once

#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

std::unique_ptr<Runtime> detect_go(const RuntimeContext& context, const symbols::AddressSpace& space);

}  // namespace sampler::unwind
