#include <fmt/core.h>
#include <unistd.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* whole_chain = ";main;outer;middle;inlined;leaf$";

// A folder that an ordinary user may use, with the profiler in it. Its path has a space.
struct Box {
  Box() {
    require_root();
    fs::create_directory(path);
    for (const fs::path& folder : {scratch.path(), fs::path(path)}) fs::permissions(folder, fs::perms::all);
    fs::copy(sampler_program(), *this / "sampler");
    fs::copy(build_target("safety/deny.c"), *this / "deny");
  }

  std::string operator/(const std::string& name) const { return path + "/" + name; }

  std::string add(const std::string& program, const std::string& name) const {
    fs::remove(*this / name);
    fs::copy(program, *this / name);
    return *this / name;
  }

  // As an ordinary user, with no perf events.
  Words user_sampler() const { return as_user + Words{*this / "deny", "perf_event_open", *this / "sampler"}; }

  Scratch scratch;
  std::string path = scratch / "my app";
  Words as_user = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"};
};

Stacks stacks_from(const Words& profiler, const std::string& pid) {
  return Stacks(output_of(profiler + Words{"attach", pid, "-d", "0.4", "-o", "-"}));
}

void check_refusal(const Words& profiler, const std::string& pid, const std::string& cause,
                   const std::string& remedy) {
  const Result attached = run(profiler + Words{"attach", pid, "-o", "-"});
  const Result examined = run(profiler + Words{"doctor", pid});
  CHECK(attached.status == 3);
  CHECK(examined.status == 3);
  for (const std::string& text : {attached.err, examined.out}) {
    CHECK_HAS(text, cause);
    CHECK_HAS(text, remedy);
  }
}

TEST_CASE("a program that was deleted or replaced or run from a memfd keeps its names") {
  const Box box;
  const bool is_user = GENERATE(false, true);
  const Words owner = is_user ? box.as_user : Words();
  const Words profiler = is_user ? box.user_sampler() : Words{sampler_program()};
  const std::string program = box.add(build_target("chain.c"), "server");
  const Target from_file(owner + Words{program});
  const Target from_memory(owner + Words{box.add(build_target("lifecycle.c"), "launcher"), "memfd", program});

  fs::remove(program);
  CHECK(stacks_from(profiler, from_file.pid()).share(whole_chain) > 0.9);
  box.add(build_target("split.c"), "server");
  CHECK(stacks_from(profiler, from_file.pid()).share(whole_chain) > 0.9);
  CHECK(stacks_from(profiler, from_memory.pid()).share(whole_chain) > 0.9);
}

TEST_CASE("a library that was replaced keeps its names and its stacks") {
  require_program("ld.lld", "lld");
  const Box box;
  const bool is_user = GENERATE(false, true);
  const Words shared = {"-shared", "-fPIC", GENERATE("-fuse-ld=bfd", "-fuse-ld=lld")};
  const std::string library = box.add(build_target("plugin.c", shared), "plugin.so");
  const Target target((is_user ? box.as_user : Words()) +
                      Words{box.add(build_target("lifecycle.c"), "server"), "plugin", library});
  box.add(build_target("plugin.c", shared + Words{"-DNAME=newer_build"}), "plugin.so");
  const Stacks stacks = stacks_from(is_user ? box.user_sampler() : Words{sampler_program()}, target.pid());
  INFO(stacks.digest());
  CHECK(stacks.share(to_main + std::string("work;first_plugin$")) > 0.9);
}

TEST_CASE("a process in a container is read through its own root from outside and from inside") {
  const Box box;
  const std::string outer = box.add(build_target("split.c"), "server");
  // The container has another program at that path, stripped, with its debug file beside it.
  const std::string start = R"(mount -t tmpfs none "$1" && cd "$1" && objcopy --only-keep-debug "$2" server.debug &&
      objcopy -S --add-gnu-debuglink=server.debug "$2" server && cp "$3" "$4" . && shift 4 && exec "$@")";
  const Target container(Words{"unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", start,
                               "sh", box.path, build_target("chain.c"), sampler_program(),
                               build_target("safety/deny.c")} +
                         box.as_user + Words{outer});
  const std::string pid = container.children().at(0);
  CHECK(stacks_from({sampler_program()}, pid).share(whole_chain) > 0.9);
  CHECK(stacks_from(Words{"nsenter", "--target", pid, "--mount", "--pid"} + box.user_sampler(), "1")
            .share(whole_chain) > 0.9);
  CHECK_HAS(output_of({sampler_program(), "doctor", pid}), "container");
}

TEST_CASE("a process in a chroot is read through its own root") {
  const Box box;
  box.add(build_target("chain.c", {"-static"}), "server");
  CHECK(stacks_from({sampler_program()}, Target({"chroot", box.path, "/server"}).pid()).share(whole_chain) > 0.9);
}

TEST_CASE("a debug link that leads to a pipe is not followed") {
  const Scratch folder;
  const std::string program = build_target("chain.c");
  output_of({"objcopy", "--only-keep-debug", program, folder / "server.debug"});
  output_of({"objcopy", "-S", "--add-gnu-debuglink=" + folder / "server.debug", program, folder / "server"});
  fs::remove(folder / "server.debug");
  output_of({"mkfifo", folder / "server.debug"});
  CHECK(record_samples(Target({folder / "server"}), 100).stacks.share(";server\\+0x[0-9a-f]+$") > 0.9);
}

TEST_CASE("each refusal names its cause and remedy in attach and in doctor") {
  const Box box;
  const std::string program = box.add(build_target("lifecycle.c"), "server");
  check_refusal(box.user_sampler(), Target({program}).pid(), "belongs to another user (uid 0)", "sudo sampler");
  check_refusal(box.user_sampler(), Target(box.as_user + Words{program, "private"}).pid(), "is not dumpable",
                "sudo sampler");
  check_refusal({box / "deny", "ptrace", sampler_program()}, Target({program}).pid(), "seccomp",
                "--cap-add SYS_PTRACE");
  check_refusal({"setpriv", "--bounding-set=-sys_ptrace", sampler_program()},
                Target(box.as_user + Words{program}).pid(), "lacks CAP_SYS_PTRACE", "--cap-add SYS_PTRACE");

  const Child zombie({"true"});
  wait_until("it has exited", [&] { return zombie.states() == "Z"; });
  check_refusal({sampler_program()}, zombie.pid(), "zombie", "running process");
}

TEST_CASE("a recording that cannot start its threads leaves the earlier file alone") {
  const Box box;
  // The limit counts every process of a user, so this one must have no others.
  const Words as_loner = {"setpriv", "--reuid=" + std::to_string(60000 + ::getpid() % 5000), "--pdeathsig=KILL"};
  const Target target(as_loner + Words{box.add(build_target("chain.c"), "server")});
  const std::string file = box / "earlier.folded";
  write_text(file, "earlier 1\n");
  fs::permissions(file, fs::perms::all);
  int limit = 1;
  const auto record = [&] {
    return run(as_loner + Words{"prlimit", fmt::format("--nproc={}", ++limit), box / "sampler", "attach",
                                target.pid(), "-d", "0.4", "-o", file});
  };
  for (Result result = record(); result.status != 0; result = record()) {
    CAPTURE(limit);
    REQUIRE(limit < 20);
    CHECK(result.status == 3);
    CHECK_HAS(result.err, "ulimit");
    CHECK(read_file(file) == "earlier 1\n");
  }
  CHECK(limit > 2);
  CHECK(Stacks(read_file(file)).share(whole_chain) > 0.9);
}

TEST_CASE("with CAP_SYS_PTRACE alone there are stacks and each command says what is missing") {
  const Box box;
  const Words profiler =
      box.as_user + Words{"--inh-caps=+sys_ptrace", "--ambient-caps=+sys_ptrace", box / "sampler"};
  const Target target({box.add(build_target("workloads.c"), "server"), "sleepers", "1"});
  wait_until("one sleeps", [&] { return target.states() == "RS"; });
  const Result wall = run(profiler + Words{"attach", target.pid(), "--mode", "wall", "-d", "0.4", "-o", "-"});
  CHECK(Stacks(wall.out).weight(to_main + std::string("spinner$")) > 200);
  CHECK(Stacks(wall.out).weight(to_thread + std::string(R"(sleeper;.*\[sleeping\]$)")) > 200);
  const Result dump = run(profiler + Words{"dump", target.pid()});
  CHECK_HAS(dump.out, " sleeper (");
  for (const std::string& text : {wall.err, dump.err, output_of(profiler + Words{"doctor", target.pid()})})
    CHECK_HAS(text, "CAP_DAC_READ_SEARCH");

  Target served({box.add(build_target("safety/served_memory.c"), "served"), "private", "busy"});
  CHECK(stacks_from(profiler, served.pid()).share(";serve") > 0.9);
  CHECK_HAS(served.finish(), "\"filled\": 0");
}

TEST_CASE("a child that may not be sampled is named in a warning") {
  const Box box;
  const std::string program = box.add(build_target("lifecycle.c"), "server");
  const Target parent(box.as_user + Words{"sh", "-c", R"(setpriv --pdeathsig=KILL "$0" private; true)", program});
  CHECK_HAS(run(box.user_sampler() + Words{"attach", parent.pid(), "--children", "-d", "0.1", "-o", "-"}).err,
            "a child was not sampled: process " + parent.children().at(0) + " is not dumpable");
}

// Runs `script` in a mount namespace of its own, so that its stand-ins for /proc files reach no other process.
Words with_stand_ins(const std::string& script) {
  return {"unshare", "--mount", "sh", "-c", script + R"( && exec "$@")", "sh"};
}

TEST_CASE("Yama is named with the command that lifts it") {
  const Box box;
  // Its other group makes the kernel refuse, as Yama would.
  const Target target({"setpriv", "--reuid=65534", "--regid=1", "--clear-groups", "--pdeathsig=KILL",
                       box.add(build_target("lifecycle.c"), "server")});
  const auto with_scope = [&](int scope) {
    return with_stand_ins(fmt::format("mount -t tmpfs none /proc/sys && mkdir -p /proc/sys/kernel/yama && echo {} "
                                      "> /proc/sys/kernel/yama/ptrace_scope",
                                      scope)) +
           box.user_sampler();
  };
  check_refusal(with_scope(1), target.pid(), "ptrace_scope is 1", "sudo sysctl kernel.yama.ptrace_scope=0");
  check_refusal(with_scope(3), target.pid(), "ptrace_scope is 3", "reboot");
}

TEST_CASE("a kernel thread and a 32-bit program are refused as such") {
  const Box box;
  const Target target({build_target("lifecycle.c")});
  write_text(box / "stat", target.pid() + " (kworker) I 2 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 5 0 0\n");
  check_refusal(
      with_stand_ins(fmt::format("mount --bind '{0}' /proc/{1}/task/{1}/stat", box / "stat", target.pid())) +
          Words{sampler_program()},
      target.pid(), "kernel thread", "perf");

  write_text(box / "old.s", ".globl _start\n_start: jmp _start\n");
  output_of({"cc", "-m32", "-nostdlib", "-static", "-o", box / "old", box / "old.s"});
  const Child old({box / "old"});
  wait_until("it runs", [&] { return old.cpu_seconds() > 0.02; });
  check_refusal({sampler_program()}, old.pid(), "32-bit", "64-bit programs only");
}

TEST_CASE("doctor says what is missing and the perf engine is refused without events") {
  const Scratch folder;
  output_of({"strip", "-o", folder / "server", build_target("chain.c")});
  const Target target({folder / "server"});
  const Words locked_down = {build_target("safety/deny.c"), "perf_event_open", sampler_program()};
  const std::string text = output_of(locked_down + Words{"doctor", target.pid()});
  for (const char* part : {"Yama", "capabilities", "seccomp", "limited  perf events", "--cap-add PERFMON",
                           "server: stripped", "--debug-dir"})
    CHECK_HAS(text, part);
  fs::create_directory(folder / "debug");
  fs::copy(build_target("chain.c"), folder / "debug/server");
  CHECK_HAS(output_of({sampler_program(), "doctor", target.pid(), "--debug-dir", folder / "debug"}),
            "server: functions, inlined calls and lines");

  const Result refused = run(locked_down + Words{"attach", target.pid(), "--engine", "perf"});
  CHECK(refused.status == 3);
  CHECK_HAS(refused.err, "perf events are not allowed");
}

TEST_CASE("a read-only folder and a full disk each give a clear error") {
  require_root();
  const Target target({build_target("split.c")});
  const Scratch folder;
  const auto attach_in = [&](const std::string& mount) {
    return run(with_stand_ins("mkdir -p disk && mount -t tmpfs -o " + mount) +
                   Words{sampler_program(), "attach", target.pid(), "-d", "0.5", "-o", "disk/out.folded"},
               {folder.path()});
  };
  const Result read_only = attach_in("ro none disk");
  CHECK(read_only.status == 3);
  CHECK_HAS(read_only.err, "'disk/out.folded': Read-only file system");
  const Result full = attach_in("size=4k none disk && echo x > disk/filler");
  CHECK(full.status == 3);
  CHECK_HAS(full.err, "No space left on device");
  CHECK(folder.names() == Words{"disk"});

  // There is room for the first file, and then none.
  const Result filled = run(with_stand_ins("mount -t tmpfs -o size=4k none disk") +
                                Words{sampler_program(), "attach", target.pid(), "-d", "0.3", "-o", "disk/a.folded",
                                      "-o", "disk/b.folded"},
                            {folder.path()});
  CHECK(filled.status == 3);
  CHECK_HAS(filled.err, "saved as " + folder / ("sampler-" + target.pid() + ".pb.gz"));
  CHECK(Stacks(read_file(folder / ("sampler-" + target.pid() + ".folded"))).weight("parse") > 0);
}

TEST_CASE("a closed pipe gives a clear error and the profile is kept") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  ::close(ends[0]);
  const Result result = sampler({"attach", target.pid(), "-d", "0.3", "-o", "-"}, {folder.path(), ends[1]});
  ::close(ends[1]);
  CHECK(result.status == 3);
  CHECK_HAS(result.err, "cannot write to stdout: Broken pipe");
  CHECK(Stacks(read_file(folder / ("sampler-" + target.pid() + ".folded"))).weight("parse") > 0);
}

}  // namespace
}  // namespace sampler::test
