#include <re2/re2.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

// The two tools choose differently among a function's aliases, and spell "no name" differently.
std::map<std::string, double> comparable_shares(const Stacks& stacks) {
  std::map<std::string, double> shares;
  for (const auto& [leaf, share] : stacks.leaf_shares()) {
    std::string name = leaf;
    RE2::Replace(&name, "^(.*\\+0x[0-9a-f]+|\\[unknown\\])$", "unnamed");
    RE2::GlobalReplace(&name, "^(_|GI_|libc_|vdso_)+|[.@].*", "");
    shares[name] += share;
  }
  return shares;
}

Recording record_complete_stacks(const Child& target, const std::string& expected_caller) {
  Recording recording = record(target, {"-d", "2", "--interpreter-frames"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.complete_share() >= 0.99);
  CHECK(without_inlined_calls(recording.profile).share(expected_caller) > 0.9);
  return recording;
}

// In turns, so that a change in the machine's load falls on both.
void check_against_perf(const Child& target, const std::string& expected_caller) {
  constexpr int rounds = 4;
  std::map<std::string, std::pair<double, double>> shares;
  for (int round = 0; round < rounds; ++round) {
    const Recording ours = record_complete_stacks(target, expected_caller);
    for (const auto& [name, share] : comparable_shares(without_inlined_calls(ours.profile)))
      shares[name].first += share / rounds;
    for (const auto& [name, share] : comparable_shares(record_with_perf(target, "2")))
      shares[name].second += share / rounds;
  }
  int hot = 0;
  for (const auto& [name, pair] : shares) {
    if (std::max(pair.first, pair.second) < 0.01) continue;
    ++hot;
    INFO(name);
    CHECK_NEAR(pair.first, pair.second, 0.05);
  }
  CHECK(hot >= 3);
}

TEST_CASE("redis-server under load has complete stacks and by default perf's shares", "[auto]") {
  require_program("redis-server", "redis-server");
  require_program("redis-benchmark", "redis-tools");
  require_perf();
  const Scratch folder;
  const std::string socket = folder / "socket";
  const Child server({"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""});
  wait_until("redis listens", [&] { return std::filesystem::exists(socket); });
  const Child load(
      {"redis-benchmark", "-s", socket, "-q", "-n", "2000000000", "-r", "10000", "-P", "16", "-t", "set"});
  wait_until("redis is busy", [&] { return server.cpu_seconds() > 0.5; });
  // A stop is drawn to the end of a system call, and Redis makes one every few microseconds: see
  // docs/performance.md.
  if (engine_under_test() == "ptrace") {
    record_complete_stacks(server, ";main;aeMain;");
  } else {
    check_against_perf(server, ";main;aeMain;");
  }
}

TEST_CASE("python3 on a busy script has complete stacks and perf's shares", "[auto][long]") {
  require_file("/usr/bin/python3", "python3");
  require_perf();
  check_against_perf(Target({"/usr/bin/python3", source_path("targets/busy.py")}), ";Py_RunMain;");
}

}  // namespace
}  // namespace sampler::test
