#include "tests/fuzz/harnesses.h"
#include "tests/support/catch.h"
#include "tests/support/toolchain.h"

namespace sampler::test {
namespace {

// Each is HARNESS.WHAT-IT-DID.hex. Most of those faults show only under `./dev sanitize`.
TEST_CASE("inputs that the fuzzer once found do no harm") {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("fuzz/found"))) {
    std::vector<std::uint8_t> bytes;
    for (const std::string& line : split(read_file(file.path()), '\n')) {
      for (std::size_t at = 0; at < line.size(); at += 2)
        bytes.push_back(static_cast<std::uint8_t>(std::stoul(line.substr(at, 2), nullptr, 16)));
    }
    INFO(file.path());
    CHECK_NOTHROW(harnesses().at(split(file.path().filename(), '.').at(0))(bytes));
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace sampler::test
