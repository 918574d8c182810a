// Python where a thread's id does not lead to its frames, and the work that is no Python function's own.
#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

Words host_target(const std::string& runtime, const std::string& mode) {
  return {program_of(runtime), source_path("targets/managed/hosts.py"),
          build_target("managed/python_host.c", {"-shared", "-fPIC"}), mode};
}

// For whole stacks that have these frames, with any others between them.
std::string passing(const Words& frames) {
  std::string pattern = "^[^\\[][^;]*";
  for (const std::string& frame : frames) pattern += "(;.*)?;" + frame;
  return pattern + "(;|$)";
}

int count_in(const std::string& text, const std::string& pattern) {
  std::string copy = text;
  return RE2::GlobalReplace(&copy, pattern, "");
}

TEST_CASE("Python has its frames after a fork that was made in C", "[auto]") {
  const std::string runtime = each_python();
  const std::string mode = GENERATE("fork", "fork in thread");
  const Stacks stacks = record_samples(Target(host_target(runtime, mode)), 300, {"--children"}).stacks;
  INFO(runtime << " " << mode << stacks.digest());
  const double native = share_of_seen(stacks, to_thread + std::string("native_loop$"));
  CHECK((native > 0) == (mode == "fork"));
  CHECK(share_of_seen(stacks, passing({"fork", "work;spin"})) > 0.9 * (1 - native));
  CHECK(stacks.weight(";rest") == 0);
}

TEST_CASE("dump shows Python that sleeps after a fork that was made in C") {
  const Target target(host_target(each_python(), "fork and rest"));
  const std::string child = target.children().at(0);
  wait_until("the child sleeps",
             [&] { return read_file("/proc/" + child + "/stat").find(") S ") != std::string::npos; });
  const std::string dump = output_of({sampler_program(), "dump", child});
  INFO(dump);
  CHECK(count_in(dump, "rest_in_child") == 1);
}

TEST_CASE("a subinterpreter's frames are above those of its host") {
  const std::string runtime = each_python();
  const std::string mode = GENERATE("subinterpreter", "subinterpreter in thread");
  const Target target(host_target(runtime, mode));
  target.wait_for_work(0.05);
  const Recording recording = record_samples(target, 200);
  INFO(runtime << " " << mode << recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, passing({"visit", "guest;guest_spin"})) > 0.9);
  if (has_gil(runtime)) CHECK(shares_by(recording, "gil")["held"] > 0.8);
  // The thread that made the state waits, and has none of its frames.
  const std::string dump = output_of({sampler_program(), "dump", target.pid()});
  INFO(dump);
  CHECK(count_in(dump, "#\\d+ +guest\\b") <= 1);
  CHECK(count_in(dump, "\nThread .*holds the GIL") <= 1);
}

TEST_CASE("a thread that runs another's Python state has the frames that lie on its own stack") {
  const std::string runtime = each_python();
  const Stacks stacks = record(Target(host_target(runtime, "lent")), {"--mode", "wall", "-d", "0.5"}).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.weight(";borrow;work;spin") > 0.8 * stacks.weight(";borrow"));
  CHECK(stacks.weight(";borrow.*<module>|;call_in_new_thread.*;work") == 0);
  CHECK(stacks.weight(passing({"<module> hosts.py", "call_in_new_thread"})) > 0);
}

TEST_CASE("a greenlet's first frame is a root", "[auto]") {
  Words runtimes = runtimes_of({"python"});
  std::erase_if(runtimes, [](const std::string& each) { return each == "python-3.13t" || each == "python-3.15"; });
  const std::string runtime = GENERATE_REF(from_range(runtimes));
  if (run({program_of(runtime), "-c", "import greenlet"}).status != 0)
    skip("greenlet for " + runtime, "./dev setup --all");
  const Stacks stacks = record_samples(Target(host_target(runtime, "fibers")), 400).stacks;
  INFO(runtime << stacks.digest());
  CHECK_NEAR(
      share_of_seen(stacks, "^([^;]*greenlet[^;]*;)+" + python_name(runtime, "fibers.<locals>.fiber") + ";spin"),
      0.5, 0.15);
  CHECK_NEAR(share_of_seen(stacks, passing({"fibers;" + python_name(runtime, "fibers.<locals>.drive") + ";spin"})),
             0.5, 0.15);
  CHECK(stacks.weight("(drive|sorted).*[.;]fiber\\b") == 0);
}

// Kills a process group, for a server whose workers would outlive it.
struct GroupEnder {
  const Child& leader;
  ~GroupEnder() { ::kill(-leader.id(), SIGKILL); }
};

TEST_CASE("the forked workers of uWSGI and gunicorn show their Python frames", "[auto]") {
  require_root();
  require_file("/usr/lib/uwsgi/plugins/python3_plugin.so", "uwsgi-plugin-python3");
  require_program("gunicorn", "gunicorn");
  const Words uwsgi = {"uwsgi",    "--plugin",    "python3", "--http-socket", "fd://{}",          "--module",
                       "web_shop", "--processes", "2",       "--master",      "--disable-logging"};
  const std::array servers = {uwsgi, uwsgi + Words{"--threads", "4"},
                              Words{"gunicorn", "--bind", "fd://{}", "--workers", "2", "web_shop"}};
  const Words& server = servers.at(GENERATE(0U, 1U, 2U));
  const Target target(Words{program_of("python-3.11"), source_path("targets/managed/web_shop.py")} + server);
  const GroupEnder ender = {target};
  const Recording recording = record_samples(target, 400, {"--children"});
  INFO(server.front() << " " << server.back() << recording.result.err << recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, passing({"application;price"})) > 0.7);
  CHECK(count_in(recording.result.err, "--engine|dotnet") == 0);
}

// What a stop costs is its reads of the target, which unlike its time can be counted exactly.
double reads_for_each_stop(const std::string& runtime, const std::string& mode) {
  const Target target(host_target(runtime, mode));
  const Scratch folder;
  output_of({"strace", "-ff", "-o", folder / "calls", "-e", "trace=ptrace,process_vm_readv,pread64", "-e",
             "raw=process_vm_readv,pread64", sampler_program(), "attach", "--engine", "ptrace", "--thread",
             "^native$", "-d", "1", "-o", folder / "out.folded", target.pid()});
  for (const std::string& name : folder.names()) {
    int stops = 0;
    int reads = 0;
    bool is_held = false;
    for (const std::string& call : split(read_file(folder / name), '\n')) {
      if (call.starts_with("ptrace(PTRACE_GETREGS")) {
        is_held = true;
      } else if (call.starts_with("ptrace(PTRACE_DETACH")) {
        stops += std::exchange(is_held, false) ? 1 : 0;
      } else if (is_held && !call.starts_with("ptrace")) {
        ++reads;
      }
    }
    if (stops > 0) return reads / static_cast<double>(stops);
  }
  throw std::runtime_error("no thread was stopped");
}

TEST_CASE("a thread is held no longer beside 2000 Python threads than beside two") {
  require_program("strace", "strace");
  const std::string runtime = "python-3.11";
  const double few = reads_for_each_stop(runtime, "few threads");
  CHECK(few > 0);
  CHECK(reads_for_each_stop(runtime, "many threads") < few + 2);
}

TEST_CASE("Python threads that start in a burst and sleep have their frames") {
  const std::string runtime = each_python();
  const Target target(host_target(runtime, "latecomers"));
  Recorder recorder("attach", {"--mode", "wall", "-d", "2", target.pid()});
  recorder.wait_until_recording();
  target.signal(SIGUSR2);
  const Stacks stacks = recorder.finish().stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.weight(";" + python_name(runtime, "Thread.run") + ";rest;") >
        0.6 * stacks.weight("^[^_].*(nanosleep|select)"));
}

TEST_CASE("Python's collector has its own time", "[auto]") {
  const std::string runtime = each_python();
  Target target(host_target(runtime, "collect"));
  const Recording recording = record_samples(target, 1000);
  const double truth = std::stod(target.finish());
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(truth > (has_gil(runtime) ? 0.3 : 0.15));
  CHECK_NEAR(shares_by(recording, "activity")["gc"], truth, 0.12);
  // These call it, and in a stripped interpreter nothing between has a name.
  CHECK(recording.stacks.share(";(_PyObject_GC_New|PyList_New|make_garbage|(make_garbage.<locals>.)?<listcomp>)$") <
        1 - truth);
  CHECK(count_in(recording.result.err, "dotnet") == 0);
}

TEST_CASE("Python code never has the name or file of other code that had its address", "[auto]") {
  const std::string runtime = each_python();
  const Stacks stacks = record_samples(Target(host_target(runtime, "churn")), 600).stacks;
  INFO(runtime << stacks.digest());
  for (const std::string number : {"0", "1", "2"}) {
    CHECK(stacks.weight(fmt::format("(file|long)_[^{0}].*;(churn.<locals>.)?for_{0}", number)) == 0);
    CHECK(stacks.share(fmt::format("file_{0}.py;(churn.<locals>.)?for_{0}", number)) > 0.04);
    CHECK(stacks.share(fmt::format("long_{0};(churn.<locals>.)?for_{0}", number)) > 0.04);
  }
}

}  // namespace
}  // namespace sampler::test
