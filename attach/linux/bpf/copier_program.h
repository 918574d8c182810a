#pragma once

#include "attach/base/file_bytes.h"

namespace sampler::attach {

// copier.bpf.c, compiled.
Bytes copier_program();

}  // namespace sampler::attach
