#pragma once

#include "attach/base/file_bytes.h"

// The readers of a runtime's frames.
namespace sampler::test {

void use_hotspot(attach::Bytes memory);
void use_v8(attach::Bytes memory);
void use_cpython(attach::Bytes memory);

}  // namespace sampler::test
