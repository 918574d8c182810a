// libFuzzer's entry. SAMPLER_FUZZ names the harness; without it, this lists them.
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/harnesses.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const sampler::test::Harness harness = [] {
    if (const char* name = std::getenv("SAMPLER_FUZZ")) return sampler::test::harnesses().at(name);
    for (const auto& [name, each] : sampler::test::harnesses()) std::puts(name.c_str());
    std::fflush(stdout);
    std::_Exit(0);
  }();
  harness({data, size});
  return 0;
}
