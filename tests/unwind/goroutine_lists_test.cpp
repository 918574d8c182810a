#include "tests/fuzz/fake_process.h"
#include "tests/support/catch.h"
#include "unwind/runtimes/data_references.h"
#include "unwind/runtimes/go/wait_objects.h"

namespace sampler::test {
namespace {

namespace go = unwind::go;

template <typename Word>
attach::Bytes go_memory(const std::vector<Word>& words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * sizeof(Word)};
}

TEST_CASE("a list of goroutines that claims to be huge ends with its memory") {
  std::vector<std::uint64_t> words(20'000, 0x1000);
  words[0] = 16;
  words[1] = UINT64_MAX;
  CHECK(go::list_goroutines(FakeProcess(go_memory(words)), {}) == std::vector<std::uint64_t>{0x1000});
}

TEST_CASE("the cases of a select that form a cycle come to an end") {
  constexpr std::uint64_t sudog = 0x10000;
  constexpr std::uint64_t goroutine = 0x500;
  std::vector<std::uint64_t> words(sudog / 8);
  words.insert(words.end(), {goroutine, 0x600, sudog});
  const FakeProcess process(go_memory(words));
  const go::Layout layout = {.sudog = {.g = 0, .channel = 8, .wait_link = 16}};
  const go::Goroutine parked = {.address = goroutine, .first_sudog = sudog};
  const go::WaitSite site = {.lead = go::WaitSite::Lead::channel_sudogs};
  unwind::RuntimeWait wait;
  go::WaitObjects(process, layout).describe(std::vector<go::Waiter>{{parked, site, {}, wait}});
  CHECK(wait.object == "chan or more");
  CHECK(wait.address == 0);
}

TEST_CASE("the variables that Go's code for arm64 uses are found") {
  // adrp x27, +0xf4000; add x27, x27, #1008; adrp x27, -0x1000; ldr x0, [x27, #16]
  const std::vector<std::uint32_t> code = {0x900007bb, 0x910fc37b, 0xf0fffffb, 0xf9400b60};
  CHECK(unwind::arm64_references(go_memory(code), 0x4433c) == std::vector<std::uint64_t>{0x1383f0, 0x43010});
}

}  // namespace
}  // namespace sampler::test
