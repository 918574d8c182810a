#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <set>
#include <thread>

#include "symbols/helper_process.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::symbols {
namespace {

int set_by_parent = 0;

std::string contents_of(const std::vector<attach::FileBytes>& files) {
  std::string text;
  for (const attach::FileBytes& file : files) text.append(file.bytes.begin(), file.bytes.end()).append(";");
  return text;
}

HelperService start_obedient(const std::vector<attach::FileBytes>& files, const FileFinder& find) {
  return [=](std::string_view request) {
    if (request == "crash") std::abort();
    if (request == "block") ::pause();
    while (request == "hang") std::this_thread::yield();
    if (request == "variable") return std::to_string(set_by_parent);
    if (request == "files") return contents_of(files);
    if (request == "more files") return contents_of(find("wish").files);
    if (request.starts_with("fd "))
      return std::to_string(::fcntl(std::stoi(std::string(request.substr(3))), F_GETFD));
    return std::to_string(::getpid());
  };
}

const HelperProgram obedient("obedient", start_obedient);

TEST_CASE("a helper that crashes or hangs gives no answer and can be asked again") {
  HelperProcess helper(obedient, {}, {}, std::chrono::seconds(5));
  const std::string first = helper.ask("id").value();
  CHECK(first != std::to_string(::getpid()));
  CHECK(helper.ask("id") == first);
  CHECK_FALSE(helper.ask("crash"));
  CHECK_FALSE(helper.ask("hang"));
  CHECK(helper.ask("id").value() != first);
}

TEST_CASE("many helpers share a few processes and each has its own files") {
  std::list<HelperProcess> helpers;
  for (std::uint8_t letter = 'A'; letter <= 'z'; ++letter)
    helpers.emplace_back(obedient, std::vector{attach::FileBytes::from_copy({letter})}, FileFinder());
  std::set<std::string> processes;
  for (int round = 0; round < 2; ++round) {
    char letter = 'A';
    for (HelperProcess& helper : helpers) {
      CHECK(helper.ask("files") == std::string{letter++, ';'});
      processes.insert(helper.ask("id").value());
    }
  }
  CHECK(processes.size() == 16);

  // What its last user has left in a process is not held against the next.
  REQUIRE(::kill(std::stoi(helpers.back().ask("id").value()), SIGKILL) == 0);
  CHECK(helpers.back().ask("files") == "z;");
  CHECK_FALSE(helpers.front().ask("crash"));
}

TEST_CASE("a helper that is blocked is given up before its time is over") {
  HelperProcess helper(obedient, {}, {}, std::chrono::hours(1));
  REQUIRE(helper.ask("id"));
  CHECK_FALSE(helper.ask("block"));
}

TEST_CASE("a helper has neither the memory nor the descriptors of its parent") {
  set_by_parent = 1;
  const int inherited = ::fcntl(STDERR_FILENO, F_DUPFD, 100);
  HelperProcess helper(obedient, {}, {});
  CHECK(helper.ask("variable") == "0");
  CHECK(helper.ask("fd " + std::to_string(inherited)) == "-1");
  ::close(inherited);
}

TEST_CASE("a helper gets files that are touched or deleted or only in memory but none that has been written over") {
  const test::Scratch folder;
  test::write_text(folder / "deleted", "one");
  test::write_text(folder / "changed", "two");
  std::vector files = {attach::open_file(folder / "deleted"), attach::FileBytes::from_copy({'m', 'e', 'm'}),
                       attach::open_file(folder / "changed")};
  for (attach::FileBytes& file : files) file.keep_for_helper(true);
  std::filesystem::last_write_time(folder / "deleted", {});
  std::filesystem::remove(folder / "deleted");
  test::write_text(folder / "changed", "new");
  std::string wished;
  HelperProcess helper(obedient, files, [&](std::string_view wish) {
    wished = wish;
    return HelperMessage{"", {files[1], files[0]}};
  });
  CHECK(helper.ask("files") == "one;mem;;");
  CHECK(helper.ask("more files") == "mem;one;");
  CHECK(wished == "wish");
}

TEST_CASE("a large file with no descriptor is not copied for a helper") {
  HelperProcess helper(obedient, {attach::FileBytes::from_copy(std::vector<std::uint8_t>(9U << 20, 'x'))}, {});
  CHECK(helper.ask("files") == ";");
}

TEST_CASE("a helper that cannot be given its files is not replaced by this process") {
  attach::FileBytes closed = attach::FileBytes::from_copy({'x'});
  closed.descriptor = std::make_shared<const int>(-1);
  CHECK_FALSE(HelperProcess(obedient, {closed}, {}).ask("id"));
}

}  // namespace
}  // namespace sampler::symbols
