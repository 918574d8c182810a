#pragma once

#include "symbols/clr/ready_to_run.h"

// The signatures by which a ReadyToRun assembly knows the instances of generic code.
namespace sampler::symbols {

// `reader` fails if it is damaged.
void skip_method_signature(ByteReader& reader);

// None if its name is in another assembly. A type argument whose name is, is "?".
std::optional<ReadyToRun::Method> read_method_signature(Bytes signature, const Assembly& assembly);

}  // namespace sampler::symbols
