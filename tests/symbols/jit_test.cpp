#include <random>

#include "symbols/jit/code_table.h"
#include "symbols/jit/jit_map.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

using namespace symbols;

struct Read {
  Words records;  // "start-end name"
  std::uint64_t rejected = 0;
};

Read read_in_pieces(std::unique_ptr<JitMapReader> reader, const std::string& file, std::size_t piece) {
  Read read;
  std::string pending;
  for (std::size_t at = 0; at < file.size(); at += piece) {
    reader->read(pending += file.substr(at, piece), [&](const JitRecord& record) {
      read.records.push_back(std::to_string(record.start) + "-" + std::to_string(record.end) + " " +
                             std::string(record.name));
    });
  }
  read.rejected = reader->rejected;
  return read;
}

TEST_CASE("a perf map reads the same in pieces of any size") {
  const std::string map =
      "\xef\xbb\xbf"
      "10 8 plain\n0x20 0X1A  with  spaces \r\n\n  \r\n4A\t2\ttabs\njunk\n30 8\n30 zz bad\nffffffffffffffff 9 "
      "wraps\n50 8 half";
  const Read read = read_in_pieces(perf_map_reader(), map, GENERATE(1, 2, 7, 1000));
  CHECK(read.records == Words{"16-24 plain", "32-58 with  spaces", "74-76 tabs"});
  CHECK(read.rejected == 4);
}

TEST_CASE("a perf map's endless line is dropped and not kept") {
  const auto reader = perf_map_reader();
  std::string pending;
  Words names;
  const auto take = [&](const JitRecord& record) { names.emplace_back(record.name); };
  for (int piece = 0; piece < 100; ++piece) reader->read(pending += std::string(10'000, 'a'), take);
  CHECK(pending.size() < 100'000);
  reader->read(pending += " 8 tail of it\n10 8 next\n", take);
  CHECK(names == Words{"next"});
  CHECK(reader->rejected == 1);
}

std::string record_of(std::uint32_t kind, const std::string& body) {
  return bytes_of(kind, static_cast<std::uint32_t>(body.size() + 16), 5UL) + body;
}

TEST_CASE("a jitdump skips what it does not know and stops at a size that cannot be") {
  const auto load = [](std::uint64_t start, const std::string& name) {
    return record_of(0, bytes_of(1, 1, start, start, 8UL, 0UL) + name);
  };
  const std::string dump = bytes_of(0x4a695444, 1, 40, 62, 0, 1, 0UL, 0UL) + load(16, {"f", 2}) +
                           record_of(99, "new") + load(32, "no end") + load(48, {"g", 2}) + bytes_of(0, 3, 0UL) +
                           load(64, {"lost", 5});
  const Read read = read_in_pieces(jitdump_reader(), dump, GENERATE(1, 13, 1000));
  CHECK(read.records == Words{"16-24 f", "48-56 g"});
  CHECK(read.rejected == 2);
}

TEST_CASE("V8's lines are shifted back and dropped if their file is freed memory") {
  const bool is_freed = GENERATE(false, true);
  const std::string file = is_freed ? std::string("\xdc\0\0\0a.js", 9) : std::string("dir/a.js", 9);
  std::string dump =
      bytes_of(0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0UL, 0UL) +
      record_of(2, bytes_of(0x1000UL, 2UL, 0x1040UL, 7, 1) + file + bytes_of(0x1044UL, 8, 1) + file) +
      record_of(0, bytes_of(1, 1, 0x1000UL, 0x1000UL, 8UL, 0UL) + std::string("f", 2));
  std::vector<JitRecord> records;
  jitdump_reader()->read(dump, [&](const JitRecord& record) { records.push_back(record); });
  REQUIRE(records.size() == 1);
  REQUIRE((records[0].details == nullptr) == is_freed);
  if (is_freed) return;
  CHECK(records[0].details->files == Words{"dir/a.js"});
  CHECK(records[0].details->lines.at(1).start == 4);
  CHECK(records[0].details->lines.at(1).number == 8);
}

TEST_CASE("V8's lines take a file that was freed from the name of their code") {
  const std::string tail = GENERATE("shop.js", "cart.js");
  const std::string file = std::string("\xdc\0\0\0\0\0\0\0\x9b\xf9\xb9 f*\xd8\xa7", 16) + tail + '\0';
  std::string dump =
      bytes_of(0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0UL, 0UL) +
      record_of(2, bytes_of(0x1000UL, 2UL, 0x1040UL, 7, 1) + file + bytes_of(0x1044UL, 8, 1) + file) +
      record_of(0,
                bytes_of(1, 1, 0x1000UL, 0x1000UL, 8UL, 0UL) + "JS:*get sum /srv/my app/lib/shop.js:2:15" + '\0');
  std::shared_ptr<const JitDetails> details;
  jitdump_reader()->read(dump, [&](const JitRecord& record) { details = record.details; });
  REQUIRE((details != nullptr) == (tail == "shop.js"));
  if (details == nullptr) return;
  CHECK(details->files == Words{"/srv/my app/lib/shop.js"});
  CHECK(details->lines.at(1).number == 8);
}

TEST_CASE("a code table gives what lay at each address at each time") {
  constexpr std::uint64_t size = 64;
  std::mt19937 random(GENERATE(1, 2, 3));
  CodeTable<int> table;
  std::vector<std::array<int, size>> history = {{}};
  for (int step = 1; step < 200; ++step) {
    const std::uint64_t start = random() % size;
    const AddressRange range = {start, std::min(size, start + 1 + random() % 9)};
    const bool adds = random() % 4 != 0;
    const attach::Time time{attach::Duration(step)};
    adds ? static_cast<void>(table.add(range, time, step)) : static_cast<void>(table.retire(range, time));
    std::array<int, size> now = history.back();
    for (std::uint64_t address = range.start; address < range.end; ++address)
      std::ranges::replace(now, history.back()[address], 0);
    std::fill(now.begin() + range.start, now.begin() + range.end, adds ? step : 0);
    history.push_back(now);
  }
  int wrong = 0;
  for (std::size_t step = 0; step < history.size(); ++step) {
    for (std::uint64_t address = 0; address < size; ++address) {
      const auto* entry = table.find(address, attach::Time(attach::Duration(step)));
      wrong += (entry != nullptr ? entry->code : 0) != history[step][address] ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace sampler::test
