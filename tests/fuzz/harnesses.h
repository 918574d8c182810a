#pragma once

#include <map>
#include <string>

#include "attach/base/file_bytes.h"

namespace sampler::test {

// Each gives any bytes to one of the project's parsers, which must neither crash nor hang.
using Harness = void (*)(attach::Bytes);
const std::map<std::string, Harness>& harnesses();

}  // namespace sampler::test
