#pragma once

#include "attach/base/byte_reader.h"

namespace sampler::symbols {

using attach::ByteReader;
using attach::Bytes;
using attach::slice;
using attach::text_at;

}  // namespace sampler::symbols
