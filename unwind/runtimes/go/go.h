#pragma once

#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

std::unique_ptr<Runtime> detect_go(const Host& host, const symbols::AddressSpace& space);

}  // namespace sampler::unwind
