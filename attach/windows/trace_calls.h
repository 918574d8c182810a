#pragma once

#include "attach/etw/trace_calls.h"

namespace sampler::attach {

std::unique_ptr<etw::TraceCalls> windows_trace_calls();

}  // namespace sampler::attach
