#pragma once

#include <map>
#include <string>

#include "attach/base/file_bytes.h"

namespace sampler::test {

// Each gives any bytes to one of the project's parsers, which must neither crash nor hang.
using Harness = void (*)(attach::Bytes);
std::map<std::string, Harness>& harnesses();

// For a harness in a file of its own. Its name ends in "-waits", and its seeds are memory full of pointers.
struct ListedHarness {
  ListedHarness(const char* name, Harness harness) noexcept { harnesses().emplace(name, harness); }
};

}  // namespace sampler::test
