#pragma once

#include <string>

#include "attach/base/byte_reader.h"

namespace sampler::attach {

// Half of a pair, which Windows and .NET allow, becomes bytes that are not valid UTF-8.
std::string from_utf16(Bytes bytes);

// Zero-terminated. At most a few thousand characters are kept.
std::string read_utf16(ByteReader& reader);

}  // namespace sampler::attach
