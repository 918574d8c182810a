#include "output/input.h"

#include <protozero/pbf_writer.hpp>

#include "output/base/error.h"
#include "output/formats/folded.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/profile/merge.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

using namespace std::string_literals;

const std::string clean = "main;parse 60\nmain;worker 12 40\n";

std::string refolded(const std::string& file) { return write_folded(parse_profile(file), {}); }

std::string refusal_of(const std::string& file) {
  try {
    parse_profile(file);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was read";
}

std::string widened(const std::string& ascii, const std::string& before, const std::string& after) {
  std::string bytes;
  for (const char letter : ascii) bytes.append(before).append(1, letter).append(after);
  return bytes;
}

TEST_CASE("folded stacks read the same however they were saved") {
  const std::string saved =
      GENERATE(as<std::string>(), "\uFEFF" + clean, "main;parse 60\r\nmain;worker 12 40\r\n",
               "main;parse 60\rmain;worker 12 40\r", "main;parse 60\r\r\nmain;worker 12 40\r\r\n\x1a",
               test::as_powershell_writes(clean), "\xfe\xff" + widened(clean, "\0"s, ""), widened(clean, "", "\0"s),
               "\xff\xfe\0\0"s + widened(clean, "", "\0\0\0"s), "\n\nmain;parse 60\n \t\n\nmain;worker 12 40",
               "main;parse\t60\nmain;worker 12\t\t40\t\n", "  main;parse   60  \nmain;worker 12\u00a040\n",
               "main;parse 60.0\nmain;worker 12 4e1\n", "main;parse 59,5\nmain;worker 12 40\nmain;parse 0.5\n",
               "# recorded in 2026\n#\nmain;parse; 60\nmain;idle 0\nmain;worker 12 40\n",
               "\uFEFFmain;worker 12 40\n\uFEFFmain;parse 60\n", gzip(clean),
               gzip("main;parse 60\n") + gzip("main;worker 12 40\n"));
  CAPTURE(saved);
  CHECK(refolded(saved) == clean);
  CHECK(total_samples(parse_profile(saved)) == 100);
}

TEST_CASE("fractions of a count are kept and sum right") {
  const std::string fractions = "a 0.25\nb 0.25\nc 0.5\nd 2\n";
  CHECK(refolded(fractions) == fractions);
  CHECK(refolded(write_pprof(parse_profile(fractions))) == fractions);
  CHECK(total_samples(parse_profile(fractions)) == 3);
  Merger merger;
  merger.add(parse_profile("a 1\n"));
  merger.add(parse_profile(fractions));
  CHECK(write_folded(merger.take(), {}) == "a 1.25\nb 0.25\nc 0.5\nd 2\n");
}

TEST_CASE("odd names in folded stacks stay frames") {
  CHECK(refolded("#1;main 3\n") == "#1;main 3\n");
  CHECK(refolded("a;;b 1\n 4\n") == "[unsampled] 4\na;[unnamed];b 1\n");
  CHECK(refolded("main;nul\0 cr\r esc\x1b \xff 2\nb 1\n"s) == "b 1\nmain;nul\\x00 cr\\x0d esc\\x1b \uFFFD 2\n");
  CHECK(refolded("a;b;c 1\na;b;cd 2\na;b 3\na;bc;d 4\na; 5\na;b;c 6\n") ==
        "a 5\na;b 3\na;b;c 7\na;b;cd 2\na;bc;d 4\n");
  CHECK(parse_profile("").stacks.empty());
}

TEST_CASE("a file with two counts on every line is refused and names that end in numbers are not") {
  for (const char* file : {"main;load 27 30\nmain;draw 3 1\n", "# two runs\r\nmain 5\t0\r\nmain;new 0\t2.5\r\n"})
    CHECK_HAS(refusal_of(file), "it is a differential file");
  for (const char* file :
       {"main;worker 12 40\n", "main;worker 1 40\nmain;worker 2 60\n", "main;md5 3\nmain;sha1 4\n",
        "main;idle 3\nmain;stage 2 40\n", "pool 1 40\nworker 2 60\n"})
    CHECK(refolded(file) == file);
  CHECK(refolded("main;load 27; 30\nmain;save 3; 1\n") == "main;load 27 30\nmain;save 3 1\n");
}

TEST_CASE("a bad line of folded stacks is named with its cause") {
  CHECK(refusal_of("a 1\n\nmain;par") == "line 3: 'main;par' does not end in a count");
  CHECK(refusal_of("a 1\nb 1,234\n") == "line 2: the count '1,234' can be read in two ways, or in none");
  CHECK(refusal_of("a -1\n") == "line 1: the count is negative");
  CHECK(refusal_of("a -0.5\n") == "line 1: the count is negative");
  CHECK(refusal_of("a 1\nb nan\n") == "line 2: 'b nan' does not end in a count");
  CHECK(refusal_of("a 1e30\n") == "line 1: the counts add up to more than can be held");
  CHECK(refusal_of("a 4000000000000000000\nb 4000000000000000000\n") ==
        "line 2: the counts add up to more than can be held");
  CHECK(refusal_of(test::as_powershell_writes(clean) + "x") == "line 3: the UTF-16 text is cut short");
  CHECK(refusal_of(test::as_powershell_writes(clean) + "\0\xdc"s) == "line 3: the UTF-16 text is damaged");
}

TEST_CASE("a foreign file is called what it is") {
  CHECK_HAS(refusal_of(test::read_file("/proc/self/exe").substr(0, 4096)), "a program or library");
  CHECK_HAS(refusal_of("PERFILE2h\0\0\0"s), "perf's own data");
  CHECK_HAS(refusal_of(R"({"shared": 1})"), "JSON");
  CHECK(refusal_of("\x89PNG\r\n\x1a\n\0\0\0"s) == "byte 8: it is neither text nor pprof");
  CHECK_THROWS_AS(parse_profile("Dear reader,\n"), ForeignFile);
}

TEST_CASE("a pprof file that is cut short anywhere says so and where") {
  const std::string packed = write_pprof(test::hostile_profile());
  for (std::size_t size = 2; size < packed.size(); ++size)
    REQUIRE(refusal_of(packed.substr(0, size)) == "byte " + std::to_string(size) + ": the gzip data is cut short");
  const std::string plain = gunzip(packed);
  for (std::size_t size = 6; size < plain.size(); ++size) {
    const std::string refusal = refusal_of(plain.substr(0, size));
    CAPTURE(size, refusal);
    REQUIRE((refusal.starts_with("byte ") && refusal.find("the pprof data") != std::string::npos));
  }
  std::string damaged = packed;
  damaged[damaged.size() / 2] ^= 0x55;
  CHECK_HAS(refusal_of(damaged), "the gzip data is damaged");
}

TEST_CASE("a file that unpacks past the limit is refused") {
  const std::string part = gzip(std::string(16U << 20, 'a'));
  std::string bomb;
  for (int count = 0; count < 130; ++count) bomb += part;
  CHECK(refusal_of(bomb) == "it unpacks to more than 2 GB, which is the limit");
}

// Strings 1 to 5 are "samples", "count", "wall", "microseconds" and "/bin/app".
std::string foreign_pprof(const std::vector<std::pair<int, int>>& types, const std::vector<std::int64_t>& values,
                          std::size_t inlined = 0, std::size_t depth = 1) {
  std::string bytes;
  protozero::pbf_writer root(bytes);
  for (const char* text : {"", "samples", "count", "wall", "microseconds", "/bin/app"}) root.add_string(6, text);
  const auto add = [&](std::uint32_t tag, const std::vector<std::pair<int, int>>& fields) {
    protozero::pbf_writer message(root, tag);
    for (const auto& [number, value] : fields) message.add_int64(number, value);
    for (std::size_t line = 0; tag == 4 && line < inlined; ++line)
      protozero::pbf_writer(message, 4).add_int64(1, 7);
  };
  for (const auto& [name, unit] : types) add(1, {{1, name}, {2, unit}});
  add(11, {{1, 3}, {2, 4}});
  root.add_int64(12, 500);
  add(3, {{1, 40}, {2, 0x7000}, {4, 0x100}, {5, 5}});
  add(5, {{1, 7}, {3, 5}});
  add(4, {{1, 90}, {2, 40}, {3, 0x7010}});
  {
    protozero::pbf_writer sample(root, 2);
    for (std::size_t frame = 0; frame < depth; ++frame) sample.add_uint64(1, 90);
    for (const std::int64_t value : values) sample.add_int64(2, value);
  }
  return bytes;
}

TEST_CASE("another tool's pprof file is read in its own units") {
  for (const std::string& file : {foreign_pprof({{1, 2}, {3, 4}}, {3, 1500}), foreign_pprof({{1, 2}}, {3}),
                                  foreign_pprof({{3, 4}}, {1500})}) {
    const Profile profile = parse_profile(file);
    CHECK(profile.measure == Measure{"wall", "nanoseconds"});
    CHECK(total_weight(profile) == 1'500'000);
    CHECK(total_samples(profile) == 3);
    CHECK(write_folded(profile, {}) == "app+0x110 3\n");
  }
  CHECK(refolded(foreign_pprof({{1, 2}}, {3}, 0, 0)) == "[unsampled] 3\n");
  CHECK_HAS(refusal_of(foreign_pprof({{1, 2}}, {-3})), "a sample is negative");
  CHECK_HAS(refusal_of(foreign_pprof({{1, 2}}, {3, 4})), "a sample has 2 values");
  const std::string many_frames = foreign_pprof({{1, 2}}, {3}, 40'000, 40'000);
  CHECK_HAS(refusal_of(many_frames), "which is the limit for a file of");
  CHECK_HAS(refusal_of(many_frames + gunzip(write_pprof({}))), "more than 1,000,000,000 frames");
}

TEST_CASE("profiles of different things are not merged") {
  Merger merger;
  merger.add({{"cpu"}});
  CHECK_THROWS_WITH(merger.add({{"wall"}}),
                    "it measures wall (nanoseconds), and the files before it cpu (nanoseconds)");
}

TEST_CASE("a folder gives each recording once and passes over other files") {
  const test::Scratch folder;
  test::write_text(folder / "1.folded", "a 1\n");
  test::write_text(folder / "1.pb.gz", write_pprof(parse_profile("a 10\n")));
  test::write_text(folder / "2", "a 100\n");
  test::write_text(folder / "4.folded", "a 2000\n");
  test::write_text(folder / "4.txt", "a 3000\n");
  test::write_text(folder / "1.pprof", test::read_file(folder / "1.pb.gz"));
  test::write_text(folder / "stats.json", "{\n}");
  test::write_text(folder / "flame.html", "a 1000\n");
  std::vector<std::string> warnings;
  const Warn warn = [&](std::string_view line) { warnings.emplace_back(line); };
  CHECK(total_weight(read_merged({folder.path()}, warn)) == 5110);
  REQUIRE(warnings.size() == 1);
  CHECK_HAS(warnings[0], "stats.json");
  test::write_text(folder / "3.folded", "a 1\nb");
  CHECK_THROWS_WITH(read_merged({folder.path()}, warn),
                    "'" + folder / "3.folded" + "': line 2: 'b' does not end in a count");
}

}  // namespace
}  // namespace sampler::output
