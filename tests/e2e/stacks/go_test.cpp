#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

// Up to 1.20 the functions that switch stacks make no frame, so Debian's Go and a new one are both needed.
struct GoBuild {
  bool is_new = false;
  bool is_stripped = false;

  std::string of(const std::string& name) const {
    require_program("go", "golang-go");
    const Words go = {"env", "CC=cc", "CGO_ENABLED=1", is_new ? downloaded("go-1.26/bin/go") : "go", "build"};
    UNSCOPED_INFO((is_new ? "new Go" : "Debian's Go") << (is_stripped ? ", stripped" : ""));
    return build("targets/go/" + name, is_stripped ? go + Words{"-ldflags=-s -w"} : go);
  }
};

constexpr GoBuild old_go = {false, false};
constexpr GoBuild old_go_stripped = {false, true};
constexpr GoBuild new_go = {true, false};
constexpr GoBuild new_go_stripped = {true, true};

const std::string in_go_main = "^runtime.goexit;runtime.main;main.main;";
const std::string in_work = in_go_main + "(main.descend;){3}";

// Of the stacks that match `part`, of which there must be some, nearly all match `whole`.
void check_whole(const Stacks& stacks, const std::string& part, const std::string& whole, double least = 0.95) {
  INFO(part << " in " << whole << stacks.digest());
  CHECK(stacks.share(part) > 0.01);
  CHECK(stacks.weight(whole) >= least * stacks.weight(part));
}

Stacks record_go(const Words& command, const Words& flags = {}) {
  return record_samples(Target(command), 200, flags).stacks;
}

TEST_CASE("work on Go's system stack has the goroutine's frames as its callers", "[auto]") {
  for (const GoBuild& go : {old_go_stripped, new_go}) {
    const std::string program = go.of("go_runtime.go");
    check_whole(
        record_go({program, "callers"}), "runtime.callers.func1",
        in_work + "main.listCallers;runtime.Callers;runtime.callers;runtime.systemstack;runtime.callers.func1");
    check_whole(record_go({program, "clock"}), "vdso|clock_gettime",
                in_work + "main.readClock;time.Now;(time.runtimeNow;)?time.now;[^;]*(vdso|clock_gettime)");
  }
}

TEST_CASE("a goroutine that is deeper than the kernel's chain is whole below the system stack", "[auto]") {
  const Target target({old_go.of("go_runtime.go"), "callers", "300"});
  check_whole(record_samples(target, 800).stacks, "runtime.callers.func1",
              in_go_main + "(main.descend;){300}main.listCallers;.*;runtime.callers.func1", 0.8);
}

TEST_CASE("Go's signal handler has the interrupted goroutine as its caller", "[auto]") {
  for (const GoBuild& go : {old_go, new_go_stripped}) {
    // A signal may also come between two of these calls.
    check_whole(record_samples(Target({go.of("go_runtime.go"), "signals"}), 500).stacks, "runtime.sigtramp",
                in_go_main + "main.descend;.*;runtime.sigtramp", 0.9);
  }
}

TEST_CASE("perf events alone cross Go's stacks") {
  require_perf();
  for (const GoBuild& go : {old_go_stripped, new_go}) {
    const std::string program = go.of("go_runtime.go");
    const Words flags = {"--engine", "perf"};
    check_whole(record_go({program, "callers"}, flags), "runtime.callers.func1",
                in_work + "main.listCallers;.*;runtime.systemstack;runtime.callers.func1");
    check_whole(record_go({program, "clock"}, flags), "vdso|clock_gettime",
                in_work + "main.readClock;.*(vdso|clock_gettime)");
    // The C frames are on a stack that was not copied.
    check_whole(record_go({go.of("go_and_c.go"), "busy"}, flags), "main.goWork",
                R"(^\[incomplete\];runtime.goexit;.*;main.enterC;.*;runtime.cgocall;\[native frames not known\];)"
                "runtime.cgocallback;.*;main.backInGo;main.goWork");
  }
}

TEST_CASE("the time in Go's collector is told apart", "[auto]") {
  for (const GoBuild& go : {old_go, new_go_stripped}) {
    const Recording recording = record_samples(Target({go.of("go_runtime.go"), "garbage"}), 1000);
    const Stacks& stacks = recording.stacks;
    check_whole(
        stacks, "runtime.gcDrain(;|$)",
        "^runtime.goexit;([^;]*gowrap.;)?runtime.gcBgMarkWorker;runtime.systemstack;.*runtime.gcDrain(;|$)");
    const double share = recording.statistics.activity_s.at("gc") / recording.statistics.sampled_s;
    CHECK(share >= stacks.share("runtime.(gcDrain|gcDrainN|bgsweep)(;|$)") - 0.01);
    CHECK(share <= stacks.share("(?i)runtime.gc|sweep|wbBuf|reclaim") + 0.01);
    CHECK_HAS(recording.result.err, "Go 1.");
  }
}

// A stripped program's C functions have no names.
std::string c_frames(const GoBuild& go, const std::string& names) {
  return go.is_stripped ? R"((go_and_c\+0x[0-9a-f]+;?)+)" : "(_cgo_[^;]*;)?" + names;
}

std::string to_c(const GoBuild& go, const std::string& names) {
  return "runtime.cgocall;runtime.asmcgocall;" + c_frames(go, names);
}

const std::string back_in_go = ";?(backInGo;)?crosscall2;runtime.cgocallback;.*;main.backInGo;";

TEST_CASE("stacks go from Go to C and back", "[auto]") {
  for (const GoBuild& go : {old_go, new_go_stripped}) {
    const Recording recording = record_samples(Target({go.of("go_and_c.go"), "busy"}), 800);
    const std::string outer = in_go_main + "main.enterC;.*" + to_c(go, "c_outer");
    // Under `auto`, the first samples of a thread are events, which show that it needs stops.
    const double least = engine_under_test() == "auto" ? 0.8 : 0.95;
    const Stacks& stacks = recording.stacks;
    const std::string in_callback = fmt::format("{}.*{}", outer, back_in_go);
    check_whole(stacks, "main.goWork", in_callback + "main.goWork", least);
    check_whole(stacks, "runtime.callers.func1", in_callback + "main.listCallers;.*runtime.callers.func1", least);
    CHECK(stacks.share(in_callback + ".*" + to_c(go, "c_inner;c_work") + "$") > 0.02);
    CHECK(recording.complete_share() >= least);
  }
}

TEST_CASE("a thread that C has started is whole while it runs Go", "[auto]") {
  for (const GoBuild& go : {old_go, new_go}) {
    check_whole(record_samples(Target({go.of("go_and_c.go"), "thread"}), 800).stacks, "main.goWork",
                std::string(to_thread) + "c_thread;c_outer" + back_in_go + "main.goWork", 0.8);
  }
}

TEST_CASE("threads that sleep between Go and C are whole in wall mode and in a dump") {
  for (const GoBuild& go : {old_go, new_go}) {
    const Target target({go.of("go_and_c.go"), "asleep"});
    const std::string outer = "^runtime.goexit;[^;]*;main.enterC;.*" + to_c(go, "c_outer");
    const Words patterns = {outer + ";c_work;[^;]*pause", outer + back_in_go + "main.goWork;syscall.Pause",
                            outer + back_in_go + ".*" + to_c(go, "c_inner;c_work;[^;]*pause")};
    Stacks dumped;
    wait_until("all three sleep", [&] {
      dumped = {};
      const auto dump = nlohmann::json::parse(sampler({"dump", target.pid(), "--json"}).out);
      for (const auto& thread : dump.at("threads")) {
        std::string stack;
        for (const auto& frame : thread.at("frames")) stack.insert(0, frame.at("name").get<std::string>() + ";");
        dumped.add(stack, 1);
      }
      return dumped.weight("(?i)pause") == 3;
    });
    const Recording recording = record(target, {"--mode", "wall", "-d", "0.3"});
    INFO(dumped.digest() << recording.stacks.digest());
    for (const std::string& pattern : patterns) {
      CHECK(dumped.weight(pattern) == 1);
      CHECK(recording.stacks.weight(pattern) > 0);
    }
    CHECK(recording.complete_share() > 0.97);
  }
}

// Which function can call which, by a disassembler's account.
class CallGraph {
 public:
  explicit CallGraph(const std::string& program) {
    const std::string script =
        R"(objdump -d --no-show-raw-insn "$0" | sed -nE 's/^[0-9a-f]+ <(.*)>:$/F\1/p; s/.*\t(call|jmp) +\*.*/\1 */p;)"
        R"( s/.*\t(call) +[0-9a-f]+ <(.*)>$/\1 \2/p; s/.*\tj[a-z]+ +[0-9a-f]+ <([^+]*)>$/jmp \1/p')"
        R"( | sed -E 's/\+0x[0-9a-f]+$//; s/\.abi0$//; s/\[.*\]//' | uniq)";
    std::string function;
    for (const std::string& line : split(output_of({"sh", "-c", script, program}), '\n')) {
      if (line.starts_with('F')) calls_[function = line.substr(1)];
      if (line.starts_with("call ")) calls_[function].insert(line.substr(5));
      if (line.starts_with("jmp ")) jumps_[function].insert(line.substr(4));
    }
  }

  bool has(const std::string& function) const { return calls_.contains(function); }

  bool allows(const std::string& caller, const std::string& callee) {
    return std::ranges::any_of(calls_[caller],
                               [&](const std::string& target) { return leads_to(target, callee, 3); });
  }

 private:
  bool leads_to(const std::string& target, const std::string& callee, int most_jumps) {
    // Of the functions that jump through a register, only these are known to leave by it.
    const bool is_for_system_stack =
        callee.find(".func") != std::string::npos || callee == "runtime.markrootFreeGStacks";
    const bool passes_on = target == "runtime.systemstack" ? is_for_system_stack : target.ends_with("_landingpad");
    if (target == "*" || target == callee || passes_on) return true;
    return most_jumps > 0 && std::ranges::any_of(jumps_[target], [&](const std::string& next) {
             return next != "*" && leads_to(next, callee, most_jumps - 1);
           });
  }

  std::map<std::string, std::set<std::string>> calls_;
  std::map<std::string, std::set<std::string>> jumps_;
};

Words impossible_calls(const std::string& program, const Stacks& stacks) {
  CallGraph graph(program);
  std::set<std::string> found;
  for (const auto& [stack, weight] : stacks.weights()) {
    const Words frames = split(stack, ';');
    for (std::size_t index = 1; index < frames.size(); ++index) {
      const std::string& caller = frames[index - 1];
      const std::string& callee = frames[index];
      const bool is_planted = caller == "runtime.goexit" || callee == "runtime.asyncPreempt" ||
                              callee.find("sigreturn") != std::string::npos;
      const bool is_in_program = graph.has(caller) && graph.has(callee);
      if (is_in_program && !is_planted && caller.find("sigreturn") == std::string::npos &&
          !graph.allows(caller, callee))
        found.insert(fmt::format("{} calls {}", caller, callee));
    }
  }
  return {found.begin(), found.end()};
}

TEST_CASE("a Go service under load has whole stacks, and only calls that its code can make", "[auto][long]") {
  for (const GoBuild& go : {old_go, new_go}) {
    const std::string program = go.of("go_service.go");
    // Nearly half of its time is then the collector's.
    const Target service({"env", "GOGC=15", program});
    const Target load({program, split(service.out(), '\n').at(1)});
    service.wait_for_work(0.3);
    const Recording recording = record_samples(service, 1200, {"-r", "500us"});
    INFO(recording.result.err << recording.stacks.digest());
    CHECK(recording.complete_share() >= 0.97);
    check_whole(recording.stacks, "main.placeOrder",
                R"(^runtime.goexit;.*net/http.\(\*conn\).serve;.*main.placeOrder)");
    CHECK(recording.stacks.share("runtime.systemstack;") > 0.03);
    const Words impossible = impossible_calls(program, without_inlined_calls(recording.profile));
    CAPTURE(impossible);
    CHECK(impossible.empty());
  }
}

}  // namespace
}  // namespace sampler::test
