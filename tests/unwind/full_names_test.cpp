#include "unwind/runtimes/full_names.h"

#include "tests/fuzz/fake_process.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::unwind {
namespace {

TEST_CASE("a thread keeps its runtime's name until its last sample, and is then forgotten") {
  const test::FakeProcess process({});
  attach::ThreadNames listed = {{7, "worker"}};
  int readings = 0;
  FullNames names(process, [&](attach::ThreadNames& into) {
    into = listed;
    ++readings;
  });
  const auto read_again = [&] {
    const int before = readings;
    test::wait_until("the names are read", [&] { return names.follow(), readings > before; });
  };
  auto label = std::make_shared<const attach::ThreadLabel>(attach::ThreadLabel{1, 7, "python", "python", ""});
  CHECK(names.of(label)->thread_name == "worker");

  listed.clear();
  read_again();
  CHECK(names.of(label)->thread_name == "worker");

  const std::weak_ptr ended = std::exchange(label, nullptr);
  read_again();
  CHECK(ended.expired());
}

}  // namespace
}  // namespace sampler::unwind
