#include "cli/naming/frame_names.h"

#include "tests/cli/synthetic_target.h"
#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::cli {
namespace {

TEST_CASE("names are kept while their file is mapped or an unwritten interval has them") {
  const std::string program = test::build_target("chain.c");
  symbols::ModuleSet modules;
  const unwind::Frame leaf = {modules.open(test::SyntheticTarget().process, {.inode = 1, .path = program}).id(),
                              test::address_of("leaf", program)};
  NameRequester requester(modules);
  FrameNames names(false);
  const auto sample_leaf = [&] {
    requester.add(leaf);
    names.add(requester.take());
    requester.start_interval();
  };
  sample_leaf();
  const unwind::Frame kernel = requester.add_kernel_function("pipe_read");
  names.name_all();
  CHECK(names.forget_before(1).empty());
  CHECK(names.of(leaf).frames.back().name == "leaf");

  sample_leaf();
  CHECK_FALSE(names.name_some());
  modules.forget_all_but({});
  CHECK(names.forget_before(1).empty());
  CHECK(names.of(leaf).frames.back().name == "leaf");
  CHECK(names.of(kernel).frames.back().name == "pipe_read");

  CHECK(names.forget_before(2).size() == 1);
  CHECK(names.files().empty());
  CHECK_THROWS(names.of(leaf));
  CHECK_THROWS(names.of(kernel));
}

TEST_CASE("a name in a mapped file is forgotten after an interval without it") {
  const std::string program = test::build_target("chain.c");
  symbols::ModuleSet modules;
  const unwind::Frame leaf = {modules.open(test::SyntheticTarget().process, {.inode = 1, .path = program}).id(),
                              test::address_of("leaf", program)};
  NameRequester requester(modules);
  FrameNames names(false);
  requester.add(leaf);
  names.add(requester.take());
  names.name_all();
  names.forget_before(1);
  CHECK(names.of(leaf).frames.back().name == "leaf");
  CHECK(names.forget_before(2).empty());
  CHECK_THROWS(names.of(leaf));
}

}  // namespace
}  // namespace sampler::cli
