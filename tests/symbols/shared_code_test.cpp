#include "symbols/shared_code.h"

#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::symbols {
namespace {

using namespace test;

TEST_CASE("the aliases of the C library's functions are not taken for merged functions") {
  const Scratch folder;
  const std::string libc = system_library("libc.so.6");
  // This copy leads to no debug file, and does not say which linker made it.
  output_of(
      {"objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", "-R", ".comment", libc, folder / "bare"});
  const auto module = open_module(GENERATE(true, false) ? libc : folder / "bare");
  for (const std::string name : {"malloc", "free", "fopen", "read", "printf", "pthread_mutex_lock", "strtol"}) {
    CAPTURE(name);
    const Naming naming = name_address(*module, module->exported(name).value().start);
    CHECK(naming.frames.back().name == name);
  }
}

}  // namespace
}  // namespace sampler::symbols
