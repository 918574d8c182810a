#include "attach/code_history.h"
#include "attach/linux/kernel/proc_formats.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a thread's name cannot pass for its state") {
  const std::string text =
      "7 (a) R (b\n) S 3 7 7 0 -1 4194304 101 0 2 0 0 0 0 0 20 0 1 0 5 8192 1 1 1 1 1 0 0 0 0 0 0 0 0 0 17 1 0 0\n";
  const TaskStat stat = parse_stat(text).value();
  CHECK(stat.name == "a) R (b\n");
  CHECK(stat.state == ThreadState::sleeping);
  CHECK(stat.parent == 3);
  CHECK_FALSE(stat.kernel_thread);
  CHECK_FALSE(parse_stat(""));
  CHECK_FALSE(parse_stat("7 (cut"));
  CHECK_FALSE(parse_stat("7 (no state)\n 4 5 6 7 8 9 10 11 12 13 14 15 16 17"));
}

TEST_CASE("scheduler counters are read whole or not at all") {
  CHECK(parse_schedstat("1500 20 3\n") == SchedStat{1500ns, 20ns, 3});
  CHECK_FALSE(parse_schedstat("1500 20"));
}

TEST_CASE("the three forms of the syscall file are told apart") {
  CHECK(parse_syscall("232 0x3 0x7ffe0 0x1 0xffffffff 0x0 0x0 0x7ffc10 0x7f0042\n") ==
        BlockedCall{232, {3, 0x7ffe0, 1, 0xffffffff, 0, 0}, 0x7ffc10, 0x7f0042});
  CHECK(parse_syscall("-1 0x7ffc10 0x401000\n") == BlockedCall{-1, {}, 0x7ffc10, 0x401000});
  CHECK_FALSE(parse_syscall("running\n"));
}

TEST_CASE("a map keeps paths with spaces and marks deleted files") {
  const MemoryMap map = parse_maps(
      "1000-3000 r-xp 00002000 fe:01 42          /opt/my app/bin (deleted)\n"
      "3000-4000 ---p 00000000 00:00 0 \n"
      "7000-8000 rw-p 00000000 00:00 0           [stack]\n");
  REQUIRE(map.size() == 3);
  CHECK(map[0].path == "/opt/my app/bin");
  CHECK((map[0].deleted && map[0].executable && map[0].file_offset == 0x2000 && map[0].inode == 42));
  CHECK((map[1].path.empty() && !map[1].readable));
  CHECK(find_region(map, 0x7fff) == &map[2]);
  CHECK(find_region(map, 0x4000) == nullptr);
}

TEST_CASE("an address that held two files between readings has no code") {
  const auto code = [](std::uint64_t start, std::uint64_t inode) {
    return Region{start, start + 0x1000, 0, 1, inode, true, true};
  };
  const Region kept = code(0x1000, 1);
  const Region unloaded = code(0x3000, 2);
  const Region loaded = code(0x7000, 3);
  CHECK(code_between({kept, unloaded, code(0x5000, 4)}, {kept, code(0x5000, 5), loaded}) ==
        MemoryMap{kept, unloaded, loaded});
}

TEST_CASE("an address where files take turns quickly stays in doubt") {
  const auto only = [](std::uint64_t inode) { return MemoryMap{{0x1000, 0x2000, 0, 1, inode, true, true}}; };
  CodeHistory history;
  CHECK(history.advance({}, only(1)) == only(1));
  CHECK(history.advance(only(1), only(2)).empty());
  CHECK(history.has_lost_code());
  CHECK(history.advance(only(2), only(2)).empty());
  CHECK(history.advance(only(2), only(2)) == only(2));
  CHECK(history.advance(only(2), only(2), true).empty());
  history.advance(only(2), only(1));
  for (int reading = 0; reading < 100; ++reading) REQUIRE(history.advance(only(1), only(1)).empty());
}

TEST_CASE("code is left out if events tell of another file between two readings that agree") {
  const auto only = [](std::uint64_t inode, const char* path) {
    return MemoryMap{{.start = 0x1000, .end = 0x2000, .inode = inode, .executable = true, .path = path}};
  };
  const MemoryMap map = only(1, "/a.so");
  CodeHistory history;
  history.advance({}, map);
  CHECK(history.advance(map, map, false, {}, only(2, "/a.so")) == map);
  CHECK_FALSE(history.has_doubts());
  CHECK(history.advance(map, map, false, {}, only(2, "/b.so")).empty());
  CHECK(history.has_lost_code());
  CHECK(history.has_doubts());
  CHECK(history.advance(map, map).empty());
  CHECK(history.advance(map, map) == map);
  CHECK(history.advance(map, {}, false, {}, only(2, "/b.so")).empty());
}

TEST_CASE("a late reading is doubted only if it could have missed a file's turn") {
  using namespace std::chrono_literals;
  const auto only = [](std::uint64_t inode) { return MemoryMap{{0x1000, 0x2000, 0, 1, inode, true, true}}; };
  const Time start;
  CodeHistory history;
  history.advance({}, only(1), false, start);
  history.advance(start + 800ms);
  history.advance(only(1), only(2), false, start + 810ms);
  history.advance(only(2), only(2), false, start + 820ms);
  CHECK(history.advance(only(2), only(2), true, start + 840ms) == only(2));
  CHECK(history.advance(only(2), only(2), true, start + 940ms).empty());
}

}  // namespace
}  // namespace sampler::attach
