// --label and --on-file.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

// Notes its file, and ends only once the file `go` exists.
constexpr const char* gated_hook = R"(echo "$1" >>started; until [ -e go ]; do sleep 0.02; done; cp "$1" sent)";
// Its child notes its own id.
constexpr const char* hanging_hook = R"(: "$1"; sh -c 'echo $$ >>hung; exec sleep 600'; :)";

Words lines_of_file(const std::string& path) {
  Words lines = fs::exists(path) ? split(read_file(path), '\n') : Words();
  std::erase(lines, "");
  return lines;
}

Words stored_in(const std::string& folder) {
  Words names;
  std::error_code not_made_yet;
  for (const auto& file : fs::directory_iterator(folder, not_made_yet)) {
    if (file.path().extension() == ".gz") names.push_back(file.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void wait_until_dead(const std::string& id) {
  wait_until("process " + id + " has ended", [&] {
    const std::string stat = run({"cat", "/proc/" + id + "/stat"}).out;
    return stat.empty() || stat.find(") Z ") != std::string::npos;
  });
}

// The values that its samples have for `key`; "" stands for none.
std::set<std::string> label_values(const std::string& path, const std::string& key) {
  const output::Profile profile = output::read_pprof(read_file(path));
  std::set<std::string> values;
  for (const output::Stack& stack : profile.stacks)
    values.emplace(output::label_of(profile.label_sets[stack.labels], key));
  return values;
}

TEST_CASE("labels are on every sample and survive merging and naming") {
  require_program("go", "golang-go");
  const Target target({build_target("split.c")});
  const Scratch folder;
  const auto in_folder = [&](const Words& words) { REQUIRE(sampler(words, {folder.path()}).status == 0); };
  for (const std::string zone : {"east", "west"}) {
    in_folder({"attach", target.pid(), "-d", "0.3", "--no-symbols", "--label", "zone=" + zone, "--label",
               "note=[a=b, \"ü\"]", "-o", zone + ".pb.gz"});
  }
  in_folder({"symbolize", "east.pb.gz", "-o", "named.pb.gz"});
  in_folder({"convert", "named.pb.gz", "west.pb.gz", "-o", "both.pb.gz"});
  CHECK(label_values(folder / "named.pb.gz", "zone") == std::set<std::string>{"east"});
  CHECK(label_values(folder / "both.pb.gz", "zone") == std::set<std::string>{"east", "west"});
  CHECK(label_values(folder / "both.pb.gz", "note") == std::set<std::string>{"[a=b, \"ü\"]"});
  const std::string tags = output_of({"go", "tool", "pprof", "-tags", folder / "both.pb.gz"});
  for (const char* part : {"zone: Total", "): east", "): west"}) CHECK_HAS(tags, part);
}

TEST_CASE("a wrong label or command is refused before anything is recorded") {
  Words many;
  for (int index = 0; index < 17; ++index) many.push_back(fmt::format("--label=key{}=v", index));
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--label", "zone"}, "has no ="},
      {{"--label", "=east"}, "has no key"},
      {{"--label", "zone="}, "has no value"},
      {{"--label", "zone=a", "--label", "zone=b"}, "given twice"},
      {{"--label", "pid=1"}, "sets the label 'pid' itself"},
      {{"--label", "my-zone=a"}, "cannot be a key"},
      {{"--label", "__name__=a"}, "cannot be a key"},
      {{"--label", "zone=a\nb"}, "not plain text"},
      {{"--label", std::string(65, 'k') + "=a"}, "longer than 64"},
      {{"--label", "zone=" + std::string(257, 'v')}, "longer than 256"},
      {many, "more than 16"},
      {{"--on-file", ""}, "has no command"},
      {{"--on-file-timeout", "1s"}, "requires --on-file"}};
  for (const auto& [flags, cause] : cases) {
    const Result result = sampler(Words{"attach", "no-such-process-of-fleet-test"} + flags);
    CHECK(result.status == 2);
    CHECK_HAS(result.err, cause);
  }
}

TEST_CASE("each file of a recording has the labels and gets the command") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  fs::create_directory(folder / "out");
  fs::create_directory(folder / "sent");
  const Words flags = GENERATE(Words{"--every", "1h", "-o", "out"}, Words{"--last", "1h", "-o", "out"},
                               Words{"-o", "out/same.pb.gz"});
  Child profiler(Words{sampler_program(), "attach", target.pid(), "--label", "zone=east", "--on-file",
                       R"sh(cp "$1" "sent/$(ls sent | wc -l).pb.gz")sh"} +
                     flags,
                 {folder.path()});
  wait_until("it records", [&] { return profiler.states().size() >= 3; });
  target.wait_for_work(0.2);
  profiler.signal(SIGUSR1);
  wait_until("the command has run", [&] { return !stored_in(folder / "sent").empty(); });
  target.wait_for_work(0.2);
  profiler.signal(SIGINT);
  CHECK(profiler.wait().status == 0);
  REQUIRE(stored_in(folder / "sent") == Words{"0.pb.gz", "1.pb.gz"});
  for (const char* name : {"sent/0.pb.gz", "sent/1.pb.gz"})
    CHECK(label_values(folder / name, "zone") == std::set<std::string>{"east"});
}

TEST_CASE("a rescued file has the labels and gets the command") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  fs::create_directory(folder / "out");
  Child profiler({sampler_program(), "attach", target.pid(), "-o", "out/lost.pb.gz", "--label", "zone=east",
                  "--on-file", R"(basename "$1" >>seen)"},
                 {folder.path()});
  wait_until("it records", [&] { return profiler.states().size() >= 3; });
  target.wait_for_work(0.2);
  fs::remove(folder / "out");
  profiler.signal(SIGINT);
  CHECK(profiler.wait().status == 3);
  const std::string stem = "sampler-" + target.pid();
  CHECK(lines_of_file(folder / "seen") == Words{stem + ".pb.gz", stem + ".folded"});
  CHECK(label_values(folder / (stem + ".pb.gz"), "zone") == std::set<std::string>{"east"});
}

TEST_CASE("neither a file's name nor a target's reaches the shell") {
  const Scratch folder;
  const std::string program = folder / "$(>pwned)`>a`";
  fs::copy_file(build_target("split.c"), program);
  const Target target({program});
  const std::string name = "-rf $(>pwned) `>pwned` '\"; >pwned\n*.pb.gz";
  const Scratch work;
  const Result result = sampler({"attach", target.pid(), "-d", "0.2", "--output=" + name, "--on-file",
                                 R"(printf '%s|' "$0" $# "$1" >seen; env >environment; cp "$1" copy)"},
                                {work.path()});
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(work.names() == Words{name, "copy", "environment", "seen"});
  CHECK(read_file(work / "seen") == "sampler|1|./" + name + "|");
  CHECK(label_values(work / "copy", "thread") == std::set<std::string>{"$(>pwned)`>a`"});
  CHECK(read_file(work / "environment").find("pwned") == std::string::npos);
}

TEST_CASE("the command inherits nothing of the recording and keeps out of stdout") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const std::string look = R"(: "$1"; ls /proc/self/fd; ulimit -Sn; cat /proc/self/oom_score_adj -;)"
                           R"( grep -E 'Sig(Blk|Ign)' /proc/self/status)";
  const Result result = run({"sh", "-c", R"(ulimit -Sn 200; trap '' HUP QUIT; echo typed | "$@" 7</dev/null)", "sh",
                             sampler_program(), "attach", target.pid(), "-d", "0.2", "-o", "-", "-o", "p.folded",
                             "--on-file", "echo noise; { " + look + "; } >>seen"},
                            {folder.path()});
  INFO(result.err);
  CHECK(result.out == read_file(folder / "p.folded"));
  CHECK_HAS(result.err, "--on-file: noise\n");
  // The fourth descriptor is the folder that `ls` reads.
  CHECK(read_file(folder / "seen") == "0\n1\n2\n3\n200\n" + read_file("/proc/self/oom_score_adj") +
                                          "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_CASE("a command that fails is a warning and its status is not lost among the tracer's") {
  const Scratch folder;
  const Result result = sampler({"run", "--engine", "ptrace", "-q", "--every", "100ms", "-o", "out", "--on-file",
                                 R"(echo "$1" >>seen; printf 'no \033[2Jway' >&2; exit 7)", "--", "sh", "-c",
                                 R"sh(until [ "$(cat seen 2>/dev/null | wc -l)" -ge 5 ]; do :; done; exit 5)sh"},
                                {folder.path()});
  CHECK(result.status == 5);
  CHECK_HAS(result.err, R"(warning: --on-file: no \x1b[2Jway)");
  CHECK(stored_in(folder / "out").size() >= 5);
  for (const std::string& name : stored_in(folder / "out"))
    CHECK_HAS(result.err, "warning: --on-file for 'out/" + name + "' failed with status 7\n");
}

TEST_CASE("a command that hangs is killed with its children and the wait at the end is bounded") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const Result result = sampler({"attach", target.pid(), "-d", "1.5", "--every", "100ms", "-o", "out", "--on-file",
                                 hanging_hook, "--on-file-timeout", "500ms"},
                                {folder.path()});
  CHECK(result.status == 0);
  const Words names = stored_in(folder / "out");
  double seconds = 0;
  for (const std::string& name : names)
    seconds += output::read_pprof(read_file(folder / ("out/" + name))).statistics.value().duration_s;
  CHECK_NEAR(seconds, 1.5, 0.001);
  CHECK_HAS(result.err, "--on-file for 'out/" + names.at(0) + "' was killed after");
  CHECK_HAS(result.err, "--on-file was not run for 'out/" + names.back() + "'");
  CHECK(!lines_of_file(folder / "hung").empty());
  for (const std::string& id : lines_of_file(folder / "hung")) wait_until_dead(id);
}

TEST_CASE("a command does not outlive a sampler that is interrupted again or killed") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const int signal = GENERATE(SIGINT, SIGKILL);
  Child profiler({sampler_program(), "attach", target.pid(), "-o", "p.pb.gz", "--on-file", hanging_hook,
                  "--on-file-timeout", "1h"},
                 {folder.path()});
  wait_until("it records", [&] { return profiler.states().size() >= 3; });
  profiler.signal(SIGINT);
  wait_until("it waits", [&] {
    return profiler.err().find("Waiting up to") != std::string::npos && !lines_of_file(folder / "hung").empty();
  });
  profiler.signal(signal);
  const Result result = profiler.wait();
  CHECK(result.status == (signal == SIGINT ? 0 : 128 + SIGKILL));
  if (signal == SIGINT) CHECK_HAS(result.err, "'p.pb.gz' was killed, as sampler is ending");
  wait_until_dead(lines_of_file(folder / "hung").at(0));
}

TEST_CASE("a ring keeps the files whose command has not ended and no more than the queue holds") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  fs::create_directory(folder / "sent");
  Child profiler({sampler_program(), "attach", target.pid(), "--rate", "10ms", "--every", "100ms", "--keep", "1B",
                  "-o", "out", "--on-file", gated_hook, "--on-file-timeout", "1h"},
                 {folder.path()});
  const std::string dropped = "--on-file was not run for '";
  wait_until("the queue is full", [&] { return profiler.err().find("64 later files wait") != std::string::npos; });
  const std::string told = profiler.err().substr(profiler.err().find(dropped) + dropped.size());
  wait_until("that file is deleted", [&] { return !fs::exists(folder / told.substr(0, told.find('\''))); });
  const std::string first = lines_of_file(folder / "started").at(0);
  CHECK(fs::exists(folder / first));
  write_text(folder / "go", "");
  profiler.signal(SIGINT);
  const Result result = profiler.wait();
  CHECK(result.status == 0);
  CHECK(result.err.find("failed with status") == std::string::npos);
  // The one that ran, and a full queue.
  CHECK(stored_in(folder / "sent").size() >= 65);
  CHECK(stored_in(folder / "out") == Words{stored_in(folder / "sent").back()});
}

}  // namespace
}  // namespace sampler::test
