#include <fmt/core.h>

#include <fstream>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

// A target, and the perf map that is written for it.
struct Jit {
  explicit Jit(const Words& command) : target(command), map("/tmp/perf-" + target.pid() + ".map") {}
  explicit Jit(const char* mode) : Jit(Words{build_target("jit.c"), mode}) {}
  Jit(const Jit&) = delete;
  Jit& operator=(const Jit&) = delete;
  ~Jit() { std::remove(map.c_str()); }

  std::string address() const { return split(target.out(), '\n').at(1); }
  void append(const std::string& text) const { std::ofstream(map, std::ios::app) << text; }

  Target target;
  std::string map;
};

std::string through(const std::string& name) { return to_main + ("run_a_while;" + name) + ";for_[fg]$"; }

TEST_CASE("generated code with no map is crossed by its frame pointer", "[auto]") {
  const Recording recording = record_samples(Jit("still").target, 300);
  CHECK(recording.stacks.share(through("\\[anonymous code\\]")) > 0.9);
  CHECK_HAS(recording.result.err, "perf map");
}

TEST_CASE("an untidy perf map gives its good lines and waits for its last") {
  const Jit jit("still");
  std::string upper = jit.address();
  std::ranges::transform(upper, upper.begin(), [](unsigned char letter) { return std::toupper(letter); });
  jit.append("\r\nnot a line\r\n1000 zz bad size\r\n0X" + upper + " 0x8 int Cart::add(a, ");
  CHECK(record_samples(jit.target, 200).stacks.weight("Cart") == 0);

  Recorder recorder("attach", {jit.target.pid()});
  recorder.wait_until_recording();
  jit.target.wait_for_work(0.3);
  jit.append("b) const\r\n");
  jit.target.wait_for_work(0.3);
  recorder.process().signal(SIGINT);
  const Recording recording = recorder.finish();
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share(through("int Cart::add\\(a, b\\) const")) > 0.9);
  CHECK(recording.statistics.rejected_jit_records == 2);
  CHECK_HAS(recording.result.err, "2 records of a JIT map made no sense");
}

TEST_CASE("an address that is used again has the name in force at each sample", "[auto]") {
  const char* mode = GENERATE("reuse", "rewrite", "dump");
  const Stacks stacks = record_samples(Jit(mode).target, 1500).stacks;
  INFO(mode << stacks.digest());
  CHECK(stacks.weight(";f;for_g|;g;for_f") == 0);
  CHECK(stacks.share(through("f")) > 0.25);
  CHECK(stacks.share(through("g")) > 0.25);
}

TEST_CASE("a jitdump gives lines") {
  CHECK_HAS(output_of({sampler_program(), "dump", Jit("dump").target.pid()}), "(a.src:42)");
}

TEST_CASE("a perf map of five million lines takes bounded memory") {
  const Jit jit("still");
  {
    std::ofstream map(jit.map);
    for (std::uint64_t line = 0; line < 5'000'000; ++line) {
      if (line == 2'500'000) map << jit.address() << " 8 wanted\n";
      map << fmt::format("{:x} 20 filler_{}\n", 0x1000'0000 + 32 * line, line);
    }
  }
  const Recording recording = record_samples(jit.target, 100);
  CHECK(recording.stacks.weight(through("wanted")) == recording.stacks.weight("for_[fg]$"));
  CHECK(recording.result.peak_megabytes < 100);
}

TEST_CASE("a perf map is read only if it is a regular file of the target's user or of root") {
  require_root();
  const Jit jit("still");
  const Scratch folder;
  const std::string line = jit.address() + " 8 planted\n";
  const auto check_refused = [&](const std::string& why) {
    const Recording recording = record_samples(jit.target, 100);
    CHECK_HAS(recording.result.err, why);
    CHECK(recording.stacks.weight("planted") == 0);
    fs::remove(jit.map);
  };
  write_text(folder / "map", line);
  fs::create_symlink(folder / "map", jit.map);
  check_refused("is a link");
  output_of({"mkfifo", jit.map});
  check_refused("is not a regular file");
  jit.append(line);
  output_of({"chown", "65534", jit.map});
  check_refused("belongs to another user");
  jit.append(line);
  output_of({"touch", "-d", "yesterday", jit.map});
  check_refused("is older than the process");
  jit.append(line);
  CHECK(record_samples(jit.target, 100).stacks.share("planted") > 0.9);
}

TEST_CASE("a perf map in a container is found under the inner id") {
  require_root();
  // The program is opened first, as it may be under /tmp.
  const Target container({"unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c",
                          R"(exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 reuse)",
                          build_target("jit.c")});
  const Stacks stacks = Recorder("attach", {container.children().at(0), "-d", "1"}).finish().stacks;
  INFO(stacks.digest());
  CHECK(stacks.share(";f;for_f$|;g;for_g$") > 0.5);
}

TEST_CASE("code in a deleted memfd in thousands of pieces is generated code", "[auto]") {
  const Jit jit("pieces");
  CHECK(record_samples(jit.target, 200).stacks.share(through("\\[anonymous code\\]")) > 0.9);
  jit.append(jit.address() + " 8 twice_mapped\n");
  const Recording recording = record_samples(jit.target, 200);
  CHECK(recording.stacks.share(through("twice_mapped")) > 0.9);
  CHECK(recording.result.err.find("memfd") == std::string::npos);
}

TEST_CASE("Node's perf map and jitdump name its functions", "[auto]") {
  // One that cannot be read from outside.
  const Scratch folder;
  write_disguised(program_of("node"), "v8dbg_SmiShiftSize", folder / "node");
  const std::string flag = GENERATE("--perf-basic-prof", "--perf-prof");
  const Jit jit(Words{folder / "node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack",
                      source_path("targets/busy.js")});
  jit.target.wait_for_work(0.5);
  const Recording recording = record_main_thread(jit.target, 500);
  INFO(flag << recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.share("^_start;.*[*~^]outer [^;]*;[^;]*\\*inner ") > 0.9);
  CHECK(recording.statistics.rejected_jit_records == 0);
  if (flag != "--perf-prof") return;
  double in_loop = 0;
  for (const auto& [row, share] : shares_by(recording, "line"))
    in_loop += row.find("busy.js:4") != std::string::npos ? share : 0;
  CHECK(in_loop > 0.8);
}

}  // namespace
}  // namespace sampler::test
