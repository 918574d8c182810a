#pragma once

#include "attach/base/file_bytes.h"

// Each reads what a runtime, a compiler or Windows wrote, and asks all that a recording would.
namespace sampler::test {

void use_nettrace(attach::Bytes stream);
void use_jitdump(attach::Bytes file);
void use_perf_map(attach::Bytes file);
void use_pdb(attach::Bytes file);
void use_compiler_record(attach::Bytes bytes);
void use_bundle(attach::Bytes file);
void use_assembly(attach::Bytes file);
void use_image(attach::Bytes file);
void use_etl(attach::Bytes file);

}  // namespace sampler::test
