#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

// Every error is one line of cause and one of remedy.
void check_error(const Result& result, int status, const std::string& cause, const std::string& remedy) {
  INFO(result.err);
  CHECK(result.status == status);
  CHECK(result.out.empty());
  const Words lines = split(result.err, '\n');
  REQUIRE(lines.size() == 2);
  CHECK_HAS(lines[0], cause);
  CHECK_HAS(lines[1], remedy);
}

TEST_CASE("wrong usage gets its cause and remedy and status 2") {
  const std::string absent = "4194305";
  check_error(sampler({}), 2, "no command", "sampler --help");
  check_error(sampler({"atach", absent}), 2, "atach", "sampler attach");
  check_error(sampler({"attach"}), 2, "PID", "sampler attach --help");
  check_error(sampler({"attach", absent, "--rat", "1ms"}), 2, "--rat", "sampler attach --help");
  check_error(sampler({"attach", absent, "--rate", "99"}), 2, "no unit", "99Hz for a frequency, or 99ms");
  check_error(sampler({"attach", absent, "-d", "soon"}), 2, "soon", "30s");
  check_error(sampler({"attach", absent, "--mode", "idle"}), 2, "idle", "wall");
  check_error(sampler({"attach", absent, "--engine", "magic"}), 2, "magic", "ptrace");
  check_error(sampler({"attach", absent, "--thread", "("}), 2, "--thread", "RE2");
  check_error(sampler({"attach", absent, "--max-overhead", "0%"}), 2, "--max-overhead", "5%");
  check_error(sampler({"attach", absent, "-o", "out.jpeg"}), 2, "out.jpeg", ".folded");
  check_error(sampler({"attach", absent, "-o", "a.txt", "--stats", "/proc/self/cwd/a.txt"}), 2, "two outputs",
              "of its own");
  check_error(sampler({"attach", absent, "--format", "jpeg"}), 2, "jpeg", "pprof");
  check_error(sampler({"attach", absent, "--keep", "1MB"}), 2, "--every", "60s");
  check_error(sampler({"attach", absent, "--every", "1s", "--keep", "100"}), 2, "not a size", "100MB");
  check_error(sampler({"attach", absent, "--every", "1s", "-o", "out.folded"}), 2, "folder", "--format");
  check_error(run({"env", "DEBUGINFOD_URLS=", sampler_program(), "attach", absent, "--debuginfod"}), 2,
              "DEBUGINFOD_URLS", "server");
  check_error(sampler({"symbolize", "in.pb.gz"}), 2, "--output", "sampler symbolize --help");
  check_error(sampler({"dump", absent, "--debug-dir", "absent"}), 2, "absent", "folder");
}

TEST_CASE("run has the statuses of env for its own failures") {
  check_error(sampler({"run", "--", "sampler-test-no-such-command"}), 127, "sampler-test-no-such-command", "PATH");
  check_error(sampler({"run", "--", source_path("targets/split.c")}), 126, "split.c", "executable");
  check_error(sampler({"run"}), 125, "no command", "--");
  check_error(sampler({"run", "-o", "-", "--", "true"}), 125, "stdout", "-o");
  check_error(sampler({"run", "--rate", "5", "--", "true"}), 125, "no unit", "5Hz");
}

TEST_CASE("a missing process gets status 3") {
  const std::string command = GENERATE("attach", "dump");
  check_error(sampler({command, "4194305"}), 3, "4194305", "ps -e");
  check_error(sampler({command, "sampler-test-no-such-name"}), 3, "sampler-test-no-such-name", "ps -e");
}

TEST_CASE("a process that is traced already is refused with its tracer") {
  const Target target({build_target("workloads.c")});
  REQUIRE(::ptrace(PTRACE_SEIZE, target.id(), nullptr, nullptr) == 0);
  check_error(sampler({"attach", target.pid()}), 3, std::to_string(::getpid()), "detach");
}

TEST_CASE("a process is found by its name unless several have it") {
  const Scratch folder;
  const std::string name = fmt::format("sampler-test-name-{}", ::getpid());
  std::filesystem::copy(build_target("workloads.c"), folder / name);
  const Target first({folder / name});
  CHECK_HAS(sampler({"dump", name}).out, "Process " + first.pid());
  const Target second({folder / name});
  const Result refused = sampler({"dump", name});
  CHECK(refused.status == 3);
  CHECK_HAS(refused.err, first.pid());
  CHECK_HAS(refused.err, second.pid());
}

TEST_CASE("help and the version go to stdout") {
  CHECK_HAS(output_of({sampler_program(), "--help"}), "attach");
  CHECK_HAS(output_of({sampler_program(), "run", "--help"}), "--max-overhead");
  CHECK(output_of({sampler_program(), "--version"}).starts_with("sampler 0."));
}

TEST_CASE("help and version are commands too and the common flags come first") {
  CHECK(output_of({sampler_program(), "version"}) == output_of({sampler_program(), "--version"}));
  CHECK(output_of({sampler_program(), "help"}) == output_of({sampler_program(), "--help"}));
  const std::string help = output_of({sampler_program(), "help", "attach"});
  CHECK(help == output_of({sampler_program(), "attach", "--help"}));
  CHECK(help.find("--output") < help.find("More options"));
  CHECK(help.find("More options") < help.find("--engine"));
}

TEST_CASE("a mistyped command or flag gets a suggestion") {
  check_error(sampler({"reprot", "a.pb.gz"}), 2, "no command 'reprot'", "did you mean `sampler report`?");
  check_error(sampler({"help", "cmopare"}), 2, "cmopare", "`sampler compare`");
  check_error(sampler({"juggle"}), 2, "juggle", "sampler --help");
  check_error(sampler({"report", "--owncode", "a.pb.gz"}), 2, "--owncode", "did you mean --own-code?");
  check_error(sampler({"diff", "--fail=5%"}), 2, "'--fail'", "--fail-above");
  check_error(sampler({"run", "--duraton", "1", "--", "true"}), 125, "--duraton", "--duration");
}

TEST_CASE("record takes what the users of perf and py-spy type") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const auto statistics_of = [&](const Words& words, int status = 0) {
    const Result result = sampler(Words{"record", "--stats", "stats.json"} + words, {folder.path()});
    INFO(result.err);
    CHECK(result.status == status);
    return nlohmann::json::parse(read_file(folder / "stats.json"));
  };
  const nlohmann::json as_perf = statistics_of({"-F", "200", "-g", "-p", target.pid(), "--", "sleep", "0.2"});
  CHECK(as_perf["pid"] == target.id());
  CHECK(as_perf["period_s"] == 0.005);
  CHECK(as_perf["ended_by"] == "duration");
  CHECK(statistics_of({"-o", "a.svg", "-d", "0.1", "--pid", target.pid()})["pid"] == target.id());
  CHECK(statistics_of({"-d", "0.1", target.pid()})["pid"] == target.id());
  CHECK(statistics_of({"--call-graph", "dwarf", "sh", "-c", "exit 7"}, 7)["ended_by"] == "exit");
  CHECK_HAS(sampler({"dump", "-p", target.pid()}).out, "Process " + target.pid());
  check_error(sampler({"record", "-p", target.pid(), "--", "make"}), 2, "either", "-d");
  check_error(sampler({"record", "-F", "1ms", "-p", target.pid()}), 2, "frequency", "-F 99");
}

TEST_CASE("progress is shown on a terminal and nowhere else") {
  const Target target({build_target("split.c")});
  const Words command = {"attach", target.pid(), "-d", "0.8"};
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  REQUIRE(::unlockpt(terminal) == 0);
  const int screen = ::open(::ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC);
  Child profiler(Words{"env", "TERM=xterm", sampler_program()} + command, {"", -1, screen});
  ::close(screen);
  std::string shown;
  for (char byte = 0; ::read(terminal, &byte, 1) == 1;) shown += byte;
  ::close(terminal);
  CHECK(profiler.wait().status == 0);
  CHECK_HAS(shown, "Ctrl-C stops and saves)\x1b[K\r");

  const std::string logged = sampler(command).err;
  CHECK(logged.find_first_of("\r\x1b") == std::string::npos);
  for (const char* part : {"parse", "Samples", "missed", "complete", "Held", "Wrote"}) CHECK_HAS(logged, part);
}

}  // namespace
}  // namespace sampler::test
