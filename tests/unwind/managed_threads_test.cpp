#include <numeric>

#include "tests/fuzz/fake_process.h"
#include "tests/support/catch.h"
#include "unwind/runtimes/dotnet/thread_store.h"
#include "unwind/runtimes/mono/thread_table.h"

namespace sampler::test {
namespace {

attach::Bytes bytes_of_words(const std::vector<std::uint64_t>& words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), 8 * words.size()};
}

TEST_CASE("a cyclic list of .NET threads gives each living thread once") {
  // The store, and three threads: a link, an id, and a handle.
  const std::vector<std::uint64_t> words = {8, 32, 7, 0, 56, 0xbaadf00d, 0, 8, 9, 0};
  const FakeProcess process(bytes_of_words(words));
  const unwind::dotnet::ThreadStore store(process, {}, {0, 0, 8, 8, 16}, 0);
  const auto threads = store.list();
  REQUIRE(threads.size() == 2);
  CHECK(threads[0].id == 7);
  CHECK(threads[1].id == 9);
}

TEST_CASE("a table of Mono's threads that is huge and holds anything gives none") {
  std::vector<std::uint64_t> words(256);
  std::iota(words.begin(), words.end(), 1);
  words[4] = 0xffff'ffff;
  const FakeProcess process(bytes_of_words(words));
  CHECK(unwind::mono::ThreadTable(process, 0).list().empty());
}

}  // namespace
}  // namespace sampler::test
