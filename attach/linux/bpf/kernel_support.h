#pragma once

#include <optional>
#include <string_view>

#include "attach/base/error.h"

namespace sampler::attach {

// Why the BPF program must not run on a kernel, given what `uname -r` and `uname -v` print.
std::optional<Error> find_kernel_refusal(std::string_view release, std::string_view build);

}  // namespace sampler::attach
