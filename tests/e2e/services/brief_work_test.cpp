#include "tests/e2e/services/account.h"

namespace sampler::test {
namespace {

Words brief_job(const Account& account, int microseconds, int times) {
  return {"sh", "-c", fmt::format(R"(for round in $(seq {}); do "$0" brief {}; done; times)", times, microseconds),
          account.service};
}

// From the shell's `times`.
double seconds_of_job(const Recording& recording) {
  double seconds = 0;
  for (const std::string& line : split(recording.result.out, '\n')) {
    for (const std::string& time : split(line, ' ')) seconds += std::stod(time.substr(time.find('m') + 1));
  }
  return seconds;
}

TEST_CASE("a pool whose threads each work for a moment is all seen") {
  const Account account(GENERATE(true, false));
  const Target target(account.serve({"pool", "600"}));
  const Recording recording = account.record("attach", {target.pid(), "-d", "3"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(unsampled_share(recording) < 0.05);
  CHECK(recording.stacks.share(";take_turns;work") > 0.8);
  CHECK(recording.statistics.threads > 300);
}

TEST_CASE("children that are gone before they are looked at are unwound and named") {
  const Account account(GENERATE(true, false));
  const auto [microseconds, most_unsampled] = GENERATE(table<int, double>({{5000, 0.03}, {1000, 0.05}}));
  const Recording recording = account.record("run", Words{"--"} + brief_job(account, microseconds, 400));
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(unsampled_share(recording) < most_unsampled);
  CHECK(recording.complete_share() > 0.97);
  CHECK(recording.stacks.share(to_main + std::string("work")) > (microseconds == 5000 ? 0.6 : 0.1));
  // The loader's work is over long before a whole period has passed.
  if (microseconds == 1000) CHECK(recording.stacks.share("_dl_") > 0.03);
  CHECK(recording.statistics.processes == 402);
  CHECK_NEAR(recording.statistics.sampled_s / seconds_of_job(recording), 1, 0.15);
  CHECK_HAS(recording.result.err, account.name + " (");
}

TEST_CASE("children that are briefer than the period are seen at a slow rate") {
  const Account account;
  const Recording recording = account.record("run", Words{"--rate", "20ms", "--"} + brief_job(account, 4000, 300));
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(unsampled_share(recording) < 0.05);
  CHECK(recording.statistics.samples < 400);
}

TEST_CASE("a command is seen from its first instruction") {
  const Account account;
  const Recording recording = account.record("run", {"--rate", "200us", "--", account.service, "brief", "4000"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.weight(to_main + std::string("work")) > 4);
  CHECK(recording.statistics.sampled_s > 0.0025);
}

TEST_CASE("a child that works for long goes back to the rate that was asked for") {
  const Account account;
  const Recording recording =
      account.record("run", {"--rate", "10ms", "--", "sh", "-c", R"("$0" brief 1500000; true)", account.service});
  INFO(recording.result.err);
  CHECK_NEAR(recording.statistics.sampled_s, 1.5, 0.1);
  CHECK_NEAR(static_cast<double>(recording.statistics.samples), 150, 40);
}

TEST_CASE("threads that come and go are seen") {
  const Account account(GENERATE(true, false));
  const Target target(account.serve({"errands", "1500"}));
  const Recording recording = account.record("attach", {target.pid(), "-d", "2"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(unsampled_share(recording) < 0.1);
  CHECK(recording.stacks.share(";run_errand;work") > 0.6);
  CHECK(recording.complete_share() > 0.97);
}

TEST_CASE("a program that has taken the place of a brief one does not lend it its names") {
  const Account account;
  // Both have the same path, addresses and, as a rule, inode.
  const std::string first = build_target("service.c", {"-no-pie"});
  const std::string second = build_target("service.c", {"-no-pie", "-Dwork=impostor"});
  const Recording recording = account.record(
      "run",
      {"--", "sh", "-c",
       R"(for round in $(seq 100); do cp "$1" "$0"; "$0" brief 2000; rm "$0"; cp "$2" "$0"; sleep 0.01; rm "$0"; done)",
       account.folder / "conftest", first, second});
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.weight("conftest|work") > 30);
  CHECK(recording.stacks.weight("impostor") == 0);
}

TEST_CASE("children that have come and gone leave no descriptor behind") {
  const Account account;
  const Child job(brief_job(account, 300, 100000));
  Child profiler(account.recorder("attach", {job.pid(), "--children"}));
  wait_until_recording(profiler);
  job.wait_for_work(0.3);
  const std::filesystem::directory_iterator descriptors("/proc/" + profiler.pid() + "/fd");
  CHECK(std::distance(begin(descriptors), end(descriptors)) < 50 + 8 * ::sysconf(_SC_NPROCESSORS_ONLN));
  profiler.signal(SIGINT);
  CHECK(account.collect(profiler).statistics.processes > 1000);
}

TEST_CASE("a command that gains a group in its exec is still sampled") {
  const Account account;
  const std::string privileged = account.folder / "privileged";
  std::filesystem::copy(account.service, privileged);
  REQUIRE(::chown(privileged.c_str(), 0, 65534) == 0);
  std::filesystem::permissions(privileged, std::filesystem::perms::set_gid, std::filesystem::perm_options::add);
  const std::string script = GENERATE(R"(exec "$0" brief 500000)", R"(sleep 0.2; "$0" brief 500000; true)");
  const Recording recording = account.record("run", {"--", "sh", "-c", script, privileged});
  INFO(recording.result.err);
  CHECK(recording.stacks.share(";main;work") > 0.8);
}

TEST_CASE("stops alone say how much brief work they missed and what would see it") {
  const Account account;
  const Target target(account.serve({"errands", "100"}));
  const Recording recording = account.record("attach", {target.pid(), "-d", "1", "--engine", "ptrace"});
  CHECK(unsampled_share(recording) > 0.2);
  CHECK_HAS(recording.result.err, "went unseen");
  CHECK_HAS(recording.result.err, "leave --engine out");
}

}  // namespace
}  // namespace sampler::test
