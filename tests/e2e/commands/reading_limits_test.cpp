// Small files that stand for much, under a cap on memory and on CPU time.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "output/formats/folded.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

using output::gzip;

std::string repeated(const std::string& text, std::size_t times) {
  std::string all = text;
  while (all.size() < text.size() * times) all += all.substr(0, text.size() * times - all.size());
  return all;
}

// Files that are joined unpack as one.
std::string packed_repeats(const std::string& text, std::size_t megabytes) {
  return repeated(gzip(repeated(text, (4U << 20) / text.size())), megabytes / 4);
}

std::string varint(std::uint64_t number) {
  return number < 128 ? std::string(1, static_cast<char>(number))
                      : static_cast<char>(number | 128) + varint(number >> 7);
}
std::string number_field(std::uint64_t tag, std::uint64_t number) { return varint(tag << 3) + varint(number); }
std::string part_start(std::uint64_t tag, std::size_t size) { return varint(tag << 3 | 2) + varint(size); }
std::string part(std::uint64_t tag, const std::string& bytes) { return part_start(tag, bytes.size()) + bytes; }

// Another tool's pprof file with no samples yet. Function 1 is string 3, and location 1 has it `lines` times.
std::string pprof_head(const std::string& name = "f", std::size_t lines = 1) {
  return part(1, number_field(1, 1) + number_field(2, 2)) + part(6, "") + part(6, "samples") + part(6, "count") +
         part(6, name) + part(5, number_field(1, 1) + number_field(2, 3)) +
         part(4, number_field(1, 1) + repeated(part(4, number_field(1, 1)), lines));
}
std::string pprof_sample(std::size_t depth) {
  return part(2, part(1, repeated("\1", depth)) + number_field(2, 99));
}

class Capped : public Scratch {
 public:
  explicit Capped(const std::string& profile) { write_text(*this / "in", profile); }

  Result operator()(const std::string& arguments, int megabytes = 1000) const {
    return run({"sh", "-c", fmt::format("ulimit -v {}; ulimit -t 30; exec \"$0\" {}", megabytes << 10, arguments),
                sampler_program()},
               {path()});
  }

  void check_answers(const std::string& arguments) const {
    const Result result = (*this)(arguments);
    CAPTURE(arguments, result.err);
    CHECK(result.status == 0);
  }

  void check_refuses(const std::string& arguments, const std::string& limit) const {
    const Result result = (*this)(arguments);
    CAPTURE(arguments);
    CHECK(result.status == 3);
    CHECK_HAS(result.err, limit);
    CHECK_HAS(result.err, "which is the limit");
  }
};

const Words every_reader = {"report in", "convert in -o out.html", "diff in in", "check in --budget 'f<=1%'",
                            "symbolize in -o out.pb.gz"};

// As a recording stores it: `stacks` depths of one function below `main`, with a module and lines.
output::Profile recursion(std::size_t stacks, std::size_t depth, const std::string& name = "descend") {
  output::Profile profile;
  profile.mappings = {{"/absent/program", "abcd", 0, 4096}};
  profile.functions = {{name, name, "descend.c", 1}, {"main", "main", "descend.c", 10}};
  profile.locations = {{0, 16, {{0, 2}}}, {0, 32, {{1, 11}}}};
  profile.label_sets.resize(1);
  profile.statistics.emplace();
  for (std::size_t stack = 0; stack < stacks; ++stack) {
    profile.stacks.push_back({std::vector<output::Index>(depth + stack), 0, 1000, 1000});
    profile.stacks.back().locations.back() = 1;
  }
  return profile;
}

TEST_CASE("every reading command refuses a small gzip of repeats and names the limit") {
  const Capped in(packed_repeats("main;f 1\n", 40));
  for (const std::string& command : every_reader) in.check_refuses(command, "it expands to more than");
}

TEST_CASE("a small file is refused whatever it repeats") {
  const std::string long_name(1U << 20, 'n');
  const std::vector<std::pair<const char*, std::string>> files = {
      {"one letter", packed_repeats("f", 1100)},
      {"frames of one line", packed_repeats("f;", 120) + gzip("f 1\n")},
      {"samples", gzip(pprof_head()) + packed_repeats(pprof_sample(1), 100)},
      {"one location", gzip(pprof_head()) + packed_repeats(pprof_sample(10'000), 120)},
      {"strings", gzip(pprof_head()) + packed_repeats(part(6, ""), 32)},
      {"inlined calls", gzip(pprof_head("f", 30'000) + pprof_sample(30'000))},
      {"lines of a long name", gzip(pprof_head(long_name, 100'000) + pprof_sample(1))},
      {"one string", gzip(pprof_head(long_name) + repeated(part(5, number_field(2, 3)), 1900))}};
  for (const auto& [what, file] : files) {
    CAPTURE(what);
    Capped(file).check_refuses("report in --by line", "it expands to more than");
  }
  Capped(gzip(pprof_head() + part_start(2, 5 + (120U << 20)) + part_start(2, 120U << 20)) +
         packed_repeats("\1", 120))
      .check_refuses("report in", "100 kinds of value");
}

TEST_CASE("a small trace is refused whatever it repeats") {
  TraceBuilder one_key = small_trace();
  TraceBuilder many_images = small_trace();
  for (int count = 0; count < 30'000; ++count) {
    one_key.stack_key(attach::etw::opcode::user_key, one_key.sample(12, 0x10001), 8, 12, 5);
    many_images.image(attach::etw::opcode::image_load, 8, 0x30000, "a.dll");
    many_images.sample(12, 0x10001);
  }
  one_key.define_key(5, TraceBuilder::Addresses(8000, 0x10001));
  Capped(one_key.etl(true)).check_refuses("report in", "it expands to more than");
  Capped(many_images.etl(true)).check_refuses("report in", "it expands to more than");

  require_program("zip", "zip");
  const Capped zipped(small_trace().etl());
  output_of({"sh", "-c", "cd \"$0\"; mv in a.etl; truncate -s 400M a.etl; zip -q a.zip a.etl", zipped.path()});
  zipped.check_refuses("report a.zip", "it expands to more than");
}

TEST_CASE("every view and format answers for deep recursion") {
  const Capped in(output::write_pprof(recursion(20, 100'000)));
  for (const char* view :
       {"", "--by line", "--no-idle", "--callers .", "--tree", "--tree --json", "--tree --markdown"})
    in.check_answers(fmt::format("report in {}", view));
  for (const char* extension : {"pb.gz", "folded", "html", "svg", "speedscope.json", "order", "afdo.txt"})
    in.check_answers(fmt::format("convert in -o out.{}", extension));
  for (const char* command : {"diff in in --fail-above 5% -o out.html", "check in --budget 'descend<=100%'",
                              "symbolize in -o out.pb.gz", "report out.folded"})
    in.check_answers(command);
  CHECK_HAS(read_file(in / "out.svg"), "the first 200 of 100019 levels");
}

TEST_CASE("a stored profile opens whole however well it packs") {
  // 100 million frames: far past what another tool's file of this size may hold.
  const std::string whole = output::gunzip(output::write_pprof(recursion(1, 10)));
  const std::string stack = part(2, part(1, repeated("\1", 1'000'000)) + part(2, "\1\1"));
  const Capped in(repeated(gzip(stack), 100) + gzip(whole));
  CHECK(nlohmann::json::parse(in("report in --json").out).at("samples") == 1100);

  const Result short_of_memory = in("report in", 400);
  CHECK(short_of_memory.status == 3);
  CHECK_HAS(short_of_memory.err, "it needs more than 400 MB of memory, which is the limit\n  raise `ulimit -v`");
}

TEST_CASE("a reading command stays within the memory of its container") {
  if (run({"unshare", "-m", "true"}).status != 0) skip("a mount namespace", "root");
  const Capped in(output::write_pprof(recursion(20, 1'000'000)));
  const auto report_within = [&](const std::string& most) {
    const std::string script = R"(mount -t tmpfs none /sys/fs/cgroup && echo $1 >/sys/fs/cgroup/memory.max &&
                                  echo anon 950000000 >/sys/fs/cgroup/memory.stat && exec "$0" report in)";
    return run({"unshare", "-m", "sh", "-c", script, sampler_program(), most}, {in.path()});
  };
  CHECK(report_within("max").status == 0);
  CHECK_HAS(report_within("1000000000").err, "of memory, which is the limit\n  that is what the cgroup's");
}

TEST_CASE("an answer that would repeat a long name without end is refused") {
  const Capped in(output::write_pprof(recursion(1, 100'000, std::string(1U << 20, 'n'))));
  in.check_refuses("convert in -o out.folded", "more than 2 GB");
  in.check_refuses("report in --tree", "more than 2 GB");
  in.check_answers("convert in -o out.html -o out.svg -o out.speedscope.json");
}

TEST_CASE("the callers of every frame of a deep stack are given or refused") {
  std::string line = "main";
  for (int frame = 0; frame < 30'000; ++frame) line += fmt::format(";f{}", frame);
  const Capped in(line + " 100\n");
  in.check_answers("report in --callers . --top 2");
  in.check_refuses("report in --callers . --top 0", "2,000,000 rows");
}

TEST_CASE("a diff in which everything is new answers") {
  std::string lines = "main;old 100000000\n";
  for (int leaf = 0; leaf < 30'000; ++leaf)
    lines += fmt::format("main;f{} {}\n", leaf, leaf == 777 ? 90'000 : 10'000);
  const Capped in(lines);
  write_text(in / "base", "main;old 100000000\n");
  const Result result = in("diff base in --fail-above 0.001% --json");
  CHECK(result.status == 1);
  CHECK(result.err.starts_with("fail: f777 grew"));
}

}  // namespace
}  // namespace sampler::test
