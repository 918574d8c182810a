#include <list>
#include <set>

#include "tests/e2e/cgroups.h"
#include "tests/e2e/services/account.h"

namespace sampler::test {
namespace {

using Ids = std::set<std::string>;

Ids ids_in(const Recording& recording) {
  Ids ids;
  for (const output::Labels& labels : recording.profile.label_sets) ids.insert(labels.at("pid"));
  return ids;
}

Ids ids_in_dump(const Words& arguments) {
  Ids ids;
  const nlohmann::json dump =
      nlohmann::json::parse(output_of(Words{sampler_program(), "dump", "--json"} + arguments));
  for (const nlohmann::json& thread : dump.at("threads")) ids.insert(thread.at("pid").dump());
  return ids;
}

Words in_own_namespace(const std::string& script) {
  return {"unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script};
}

TEST_CASE("several ids are one profile that ends when the last has exited") {
  const Account account;
  Target first(account.serve({"spin"}));
  Target second(account.serve({"spin"}));
  const Target bystander(account.serve({"spin"}));
  CHECK(ids_in_dump({first.pid(), second.pid()}) == Ids{first.pid(), second.pid()});
  Child profiler(
      account.recorder("attach", {first.pid(), second.pid(), "99999999", "--engine", GENERATE("auto", "ptrace")}));
  wait_until_recording(profiler);
  first.wait_for_work(0.1);
  first.finish();
  second.wait_for_work(0.3);
  second.finish();
  const Recording recording = account.collect(profiler);
  CHECK(ids_in(recording) == Ids{first.pid(), second.pid()});
  CHECK(recording.statistics.ended_by == "exit");
  CHECK(recording.statistics.sampled_s > 0.35);
  CHECK(recording.statistics.refused_processes == 1);
  CHECK_HAS(recording.result.err, "no such process: 99999999");
  CHECK(account.rows_by("pid").at(0).at("pid") == second.id());
}

TEST_CASE("a name takes the processes that have it now or later") {
  const Account account(GENERATE(true, false));
  const Target early(account.serve({"spin", "0", "wanted"}));
  const Target other(account.serve({"spin"}));
  const Words by_name = {"--name", account.name + " .* wanted$"};
  CHECK(ids_in_dump(by_name) == Ids{early.pid()});
  Child profiler(account.recorder("attach", by_name + Words{"--mode", GENERATE("cpu", "wall")}));
  wait_until_recording(profiler);
  const Target late(Words{"sh", "-c", R"(sleep 0.05; exec "$@" wanted)", "sh"} + account.serve({"spin", "0"}));
  late.wait_for_work(0.4);
  profiler.signal(SIGINT);
  const Recording recording = account.collect(profiler);
  INFO(recording.result.err);
  CHECK(ids_in(recording) == Ids{early.pid(), late.pid()});
  CHECK(recording.stacks.share(";compute$") > 0.9);
}

TEST_CASE("a name does not take the script that has it as our argument") {
  const Account account;
  const Result result = run(Words{"sh", "-c", R"("$@"; true)", "sh"} +
                            account.recorder("attach", {"--name", account.name, "-d", "0.2"}));
  CHECK_HAS(result.err, "there was no such process");
  CHECK(sampler({"dump", "--name", account.name}).status == 3);
}

TEST_CASE("a process that cannot be traced is counted and named and stops nothing") {
  const Account account(false);
  const Target own(account.serve({"spin"}));
  const Target of_root({account.service, "spin"});
  const Recording recording = account.record("attach", {"--name", "^" + account.name + "$", "-d", "0.5"});
  CHECK(ids_in(recording) == Ids{own.pid()});
  CHECK(recording.statistics.refused_processes == 1);
  CHECK_HAS(recording.result.err, account.name + " (" + of_root.pid() + ") was not sampled");
  CHECK_HAS(recording.result.err, "belongs to another user");
}

TEST_CASE("a cgroup or a unit takes its processes and those that join or come and go") {
  const Account account(GENERATE(true, false));
  const Cgroup unit(Cgroup::unified(), ".service");
  const Cgroup inner(unit.path());
  const std::string unit_name = unit.name().substr(0, unit.name().find('.'));
  const Words choice = GENERATE(true, false) ? Words{"--unit", unit_name} : Words{"--cgroup", "/" + unit.name()};
  const Target early(inner.launcher() + account.serve({"spin"}));
  const Target outside(account.serve({"naps"}));
  CHECK(ids_in_dump(choice) == Ids{early.pid()});
  Child profiler(account.recorder("attach", choice));
  wait_until_recording(profiler);
  Child late(unit.launcher() + account.launcher +
             Words{"sh", "-c", R"(for round in $(seq 300); do "$0" brief 3000; done)", account.service});
  late.wait();
  profiler.signal(SIGINT);
  const Recording recording = account.collect(profiler);
  INFO(recording.result.err << recording.stacks.digest());
  const Ids ids = ids_in(recording);
  CHECK(ids.contains(early.pid()));
  CHECK_FALSE(ids.contains(outside.pid()));
  CHECK(ids.size() > 150);
  CHECK(recording.stacks.weight(to_main + std::string("work")) > 350);
  CHECK(recording.complete_share() > 0.97);
}

TEST_CASE("a process that leaves its cgroup or its name is sampled no more") {
  const Account account(GENERATE(true, false));
  const Cgroup chosen(Cgroup::unified());
  const Cgroup other(Cgroup::unified(), "-other");
  const bool by_name = GENERATE(true, false);
  const std::string script = R"(trap 'exec "$0" spin' USR1; echo ready; while sleep 0.01; do :; done)";
  const Target mover(chosen.launcher() + account.launcher + Words{"sh", "-c", script, account.service, "wanted"});
  Child profiler(account.recorder(
      "attach", by_name ? Words{"--name", account.name + " wanted$"} : Words{"--cgroup", chosen.path()}));
  wait_until_recording(profiler);
  write_text(other.path() + "/cgroup.procs", mover.pid());
  mover.signal(SIGUSR1);
  mover.wait_for_work(1);
  profiler.signal(SIGINT);
  const Recording recording = account.collect(profiler);
  INFO(recording.result.err);
  CHECK(recording.statistics.processes >= 1);
  CHECK(recording.statistics.sampled_s < 0.3);
}

TEST_CASE("the old time of a thread that is slow to exit is not counted") {
  const Account account;
  const Target target(account.serve({"last", "1000"}));
  Child profiler(account.recorder("attach", {target.pid()}));
  wait_until_recording(profiler);
  const double before = target.cpu_seconds();
  target.signal(SIGKILL);
  wait_until("it has exited", [&] { return target.states() == "Z"; });
  CHECK(account.collect(profiler).statistics.sampled_s < target.cpu_seconds() - before + 0.1);
}

TEST_CASE("a set that cannot be had is refused with the reason") {
  const std::string absent = fmt::format("sampler-absent-{}", ::getpid());
  const auto [arguments, status, cause] =
      GENERATE_COPY(table<Words, int, std::string>({{{}, 2, "PID is required"},
                                                    {{"--name", ""}, 2, "no pattern"},
                                                    {{"--name", "("}, 2, "--name"},
                                                    {{"--cgroup", absent}, 3, "there is no cgroup"},
                                                    {{"--unit", absent}, 3, "no unit named"},
                                                    {{"99999998", "99999999"}, 3, "none of the 2 processes"}}));
  for (const char* command : {"attach", "dump"}) {
    const Result result = sampler(Words{command} + arguments);
    CHECK(result.status == status);
    CHECK_HAS(result.err, cause);
  }
}

TEST_CASE("in a pid namespace --all takes its processes and nothing else") {
  const Account account;
  const Target outside(account.serve({"faults"}));
  const Result result =
      run(in_own_namespace(R"("$0" spin >/dev/null & sleep 0.1; "$@"; "$1" dump --all)") + Words{account.service} +
          account.recorder("attach", {"--all", "-d", "0.5", "--kernel"}));
  INFO(result.err);
  const Stacks stacks(read_file(account.folder / "out.folded"));
  CHECK(stacks.share(";compute") > 0.95);
  CHECK(stacks.weight("touch") == 0);
  CHECK_HAS(result.out, account.name);
  CHECK(result.out.find("sampler") == std::string::npos);
  CHECK(run(in_own_namespace(R"("$0" attach --all 1)") + Words{account.profiler}).status == 2);
}

TEST_CASE("with --all no process is stopped that sampler needs") {
  const Account account;
  // One spinner has the pipe that takes its output. The other is of no use to it.
  const std::string spin = "spin() { while :; do :; done; }; ";
  const Result result = run(
      in_own_namespace(
          spin + R"("$0" spin >/dev/null & ("$@" 2>&1 | (read -r _; exec 3<&0; spin & cat >&2; kill -KILL $!)))") +
      Words{account.service} + account.recorder("attach", {"--all", "-d", "1", "--engine", "ptrace"}));
  CHECK_HAS(result.err, "sampler depends on its process");
  CHECK_HAS(result.err, " stops (median");
}

TEST_CASE("a process whose files do not answer delays no other") {
  if (!std::filesystem::exists("/dev/fuse")) leave_out("/dev/fuse");
  const Account account;
  const Scratch mount;
  const Target slow({build_target("safety/silent_files.c"), mount.path()});
  const Target healthy(account.serve({"spin"}));
  Child profiler(account.recorder("attach", {slow.pid(), healthy.pid()}));
  wait_until_recording(profiler);
  slow.signal(SIGUSR1);
  wait_until("sampler waits for it", [&] { return profiler.waits_in("request_wait_answer"); });
  healthy.wait_for_work(1.5);
  profiler.signal(SIGINT);
  const Recording recording = account.collect(profiler);
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.weight(to_main + std::string("compute$")) > 1400);
}

TEST_CASE("three Python services have a row each") {
  require_program("python3", "python3");
  const Account account;
  std::list<Target> services;
  Words ids;
  for (const std::string script : {"billing.py", "search.py", "mail.py"}) {
    write_text(account.folder / script, "print('ready', flush=True)\nwhile True: pass\n");
    ids.push_back(
        services.emplace_back(Words{"/usr/bin/python3", "-u", account.folder / script, "--password", "secret"})
            .pid());
  }
  account.record("attach", ids + Words{"-d", "0.5"});
  Ids titles;
  for (const nlohmann::json& row : account.rows_by("pid")) titles.insert(row.at("title").get<std::string>());
  CHECK(titles == Ids{"python3 billing.py", "python3 mail.py", "python3 search.py"});
}

TEST_CASE("a quiet process among many is sampled when it wakes") {
  const Account account;
  const Target crowd(account.serve({"crowd", "40"}));
  const Target sleeper(Words{"sh", "-c", R"(echo ready; sleep 1; exec "$0" brief 300000)", account.service});
  const Words flags = GENERATE(Words{}, Words{"--engine", "ptrace"}, Words{"--mode", "wall"});
  Child profiler(account.recorder("attach", Words{crowd.pid(), sleeper.pid(), "--children"} + flags));
  wait_until("it has exited", [&] { return sleeper.states() == "Z"; });
  profiler.signal(SIGINT);
  const Recording recording = account.collect(profiler);
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.weight(to_main + std::string("work")) > 250);
  CHECK(recording.statistics.processes >= 41);
}

}  // namespace
}  // namespace sampler::test
