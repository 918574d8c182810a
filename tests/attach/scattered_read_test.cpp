#include "attach/linux/process/scattered_read.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "attach/linux/kernel/page_size.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

TEST_CASE("pieces that are read together are those that would be read alone") {
  const std::size_t size = GENERATE(1, 8, 200, 4096);
  const std::size_t count = GENERATE(1, 20, 700);
  const std::size_t whole = 24 * page_size;
  const std::size_t hole = 9 * page_size;
  auto* memory = static_cast<std::uint8_t*>(
      ::mmap(nullptr, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::minstd_rand random(static_cast<unsigned>(size + count));
  std::generate_n(memory, whole, [&] { return static_cast<std::uint8_t>(random()); });
  REQUIRE(::mprotect(memory + hole, page_size, PROT_NONE) == 0);

  std::vector<std::uint8_t> found(count * size);
  std::vector<std::uint8_t> expected(count * size);
  ScatteredRead together(::getpid(), size);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t offset = random() % (whole - size);
    together.add(reinterpret_cast<std::uint64_t>(memory + offset), &found[index * size]);
    if (offset + size <= hole || offset >= hole + page_size)
      std::copy_n(memory + offset, size, &expected[index * size]);
  }
  together.finish();
  ::munmap(memory, whole);
  CAPTURE(size, count);
  CHECK(std::ranges::equal(found, expected));
}

}  // namespace
}  // namespace sampler::attach
