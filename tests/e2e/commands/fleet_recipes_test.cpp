// The recipes of docs/fleets.md.
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

// The first block of code under that heading.
std::string fleet_recipe(const std::string& heading) {
  std::string code;
  REQUIRE(RE2::PartialMatch(read_file(source_path("../docs/fleets.md")),
                            "(?s)\n## " + heading + "\n.*?```\\w+\n(.*?)```", &code));
  return code;
}

class StandInServer {
 public:
  StandInServer() {
    wait_until("the server listens", [&] { return process_.out().ends_with("\n"); });
  }

  const Scratch& received() const { return received_; }
  std::string url() const { return "http://127.0.0.1:" + split(process_.out(), '\n').at(0); }

 private:
  Scratch received_;
  Child process_{{"python3", source_path("e2e/commands/profile_server.py"), received_.path()}};
};

Result record_and_send(const std::string& server, const std::string& url, const Scratch& folder) {
  const Target target({build_target("split.c")});
  write_text(folder / "send.sh", fleet_recipe(server));
  return run({"env", "no_proxy=*", "PYROSCOPE_URL=" + url, "PARCA_URL=" + url, sampler_program(), "attach",
              target.pid(), "-d", "0.3", "--rate", "10ms", "--label", R"(region=e"u, {x}\)", "-o", "a b.pb.gz",
              "--on-file", R"(sh send.sh "$1")"},
             {folder.path()});
}

TEST_CASE("the recipes send a profile as Pyroscope and Parca define it") {
  for (const char* program : {"curl", "jq", "python3"}) require_program(program, program);
  require_program("go", "golang-go");
  const std::string name = GENERATE("Pyroscope", "Parca");
  const StandInServer server;
  const Scratch folder;
  const Result result = record_and_send(name, server.url(), folder);
  INFO(result.err);
  CHECK(result.err.find("--on-file") == std::string::npos);
  REQUIRE(server.received().names() == Words{"0.json", "0.pb.gz"});
  CHECK(read_file(server.received() / "0.pb.gz") == read_file(folder / "a b.pb.gz"));
  const std::map<std::string, std::string> series = nlohmann::json::parse(read_file(server.received() / "0.json"));
  if (name == "Parca") {
    CHECK(series == decltype(series){{"__name__", "process_cpu"}, {"region", R"(e"u, {x}\)"}});
  } else {
    CHECK(series == decltype(series){{"service_name", "sampler"}});
  }

  // Both take it for CPU time by these types. Parca needs the duration to take it for an interval's.
  const std::string raw = output_of({"go", "tool", "pprof", "-raw", server.received() / "0.pb.gz"});
  for (const char* part : {"PeriodType: cpu nanoseconds\nPeriod: 10000000\n", "\nTime: 2",
                           "\nDuration: ", "\nsamples/count cpu/nanoseconds"})
    CHECK_HAS(raw, part);
  for (const output::Labels& labels : output::read_pprof(read_file(folder / "a b.pb.gz")).label_sets) {
    for (const auto& label : labels) CHECK(RE2::FullMatch(label.first, "[a-z][a-z_]*"));
  }

  const Result refused = record_and_send(name, server.url() + "/elsewhere", folder);
  CHECK(refused.status == 0);
  CHECK_HAS(refused.err, "--on-file for 'a b.pb.gz' failed with status 22");
}

TEST_CASE("the recipe for a pod leaves a profile on this machine") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  std::string script = fleet_recipe("Kubernetes");
  // The test may sample only its own process.
  REQUIRE(RE2::Replace(&script, "--all -d 30s", target.pid() + " -d 0.3"));
  const std::string stand_in = R"(kubectl() { if [ "$1 $4" = 'exec --' ]; then shift 5; "$0" "$@"; fi; }; )";
  const Result result = run({"env", "POD=web", "sh", "-ec", stand_in + script, sampler_program()}, {folder.path()});
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK(!output::read_pprof(read_file(folder / "pod.pb.gz")).stacks.empty());
}

TEST_CASE("the recipes for fleets pass shellcheck") {
  require_program("shellcheck", "shellcheck");
  const Scratch folder;
  for (const char* heading : {"Kubernetes", "Pyroscope", "Parca"})
    write_text(folder / heading, fleet_recipe(heading));
  const Result result = run(Words{"shellcheck", "--shell=sh"} + folder.names(), {folder.path()});
  INFO(result.out);
  CHECK(result.status == 0);
}

}  // namespace
}  // namespace sampler::test
