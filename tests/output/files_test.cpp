#include "output/io/files.h"

#include <sys/resource.h>

#include "output/base/error.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::output {
namespace {

using namespace test;
namespace fs = std::filesystem;

TEST_CASE("trying a path leaves nothing behind") {
  const Scratch folder;
  check_writable(folder / "new");
  CHECK(folder.names().empty());
  CHECK_THROWS_AS(check_writable(folder / "absent/new"), Error);
  CHECK_THROWS_AS(check_writable(folder.path()), Error);
  CHECK_THROWS_AS(check_writable(folder / std::string(300, 'n')), Error);
  CHECK_THROWS_AS(check_writable(""), Error);
}

TEST_CASE("a replaced file keeps its permissions and the links to it") {
  const Scratch folder;
  write_text(folder / "file", "old");
  fs::permissions(folder / "file", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", folder / "link");
  write_file(folder / "link", "new");
  CHECK(read_file(folder / "file") == "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "file").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(folder.names() == Words{"file", "link"});
}

TEST_CASE("a write that fails part-way leaves the old file whole") {
  const Scratch folder;
  write_text(folder / "file", "old");
  rlimit usual = {};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {1 << 20, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  CHECK_THROWS_AS(write_file(folder / "file", std::string(2 << 20, 'x')), Error);
  ::setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(read_file(folder / "file") == "old");
  CHECK(folder.names() == Words{"file"});
}

TEST_CASE("a new file never takes the place of another") {
  const Scratch folder;
  CHECK(write_new_file(folder / "file", "first"));
  CHECK_FALSE(write_new_file(folder / "file", "second"));
  CHECK(read_file(folder / "file") == "first");
  CHECK(folder.names() == Words{"file"});
}

TEST_CASE("a device is written to and not replaced") {
  CHECK_THROWS_AS(write_file("/dev/full", "text"), Error);
  CHECK(fs::is_character_file("/dev/full"));
}

}  // namespace
}  // namespace sampler::output
