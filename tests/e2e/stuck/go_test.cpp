#include <fmt/core.h>
#include <re2/re2.h>

#include "tests/e2e/stuck/go_programs.h"

namespace sampler::test {
namespace {

// For each id: its state, its frames, and where it was created.
using GoroutineLines = std::map<std::uint64_t, Words>;

// `runtime.goexit` has made no call, and Go gives it the line before the one that it is at.
std::string line_of_frame(const std::string& function, const std::string& place) {
  return function == "runtime.goexit" ? function : function + " " + place;
}

GoroutineLines parse_gos_dump(const std::string& text) {
  GoroutineLines all;
  std::uint64_t id = 0;
  std::string function;
  for (const std::string& line : split(text, '\n')) {
    std::string part;
    if (RE2::FullMatch(line, R"(goroutine (\d+) .*\[([^,]*).*\]:)", &id, &part)) all[id] = {part};
    if (RE2::PartialMatch(line, R"(^\t\S*/([^/ ]+:\d+))", &part)) all[id].push_back(line_of_frame(function, part));
    if (!RE2::PartialMatch(line, R"(^(created by \S+))", &function)) function = line.substr(0, line.rfind('('));
  }
  return all;
}

GoroutineLines parked_goroutines_of(const Json& dump) {
  const auto text_of = [](const Json& frame) {
    const std::filesystem::path file = frame.at("file").get<std::string>();
    return line_of_frame(frame.at("name"),
                         fmt::format("{}:{}", file.filename().string(), frame.at("line").get<int>()));
  };
  GoroutineLines all;
  for (const Json& task : dump.at("tasks")) {
    Words& lines = all[task.at("id")] = {task.at("state")};
    for (const Json& frame : task.at("frames")) lines.push_back(text_of(frame));
    if (!task.at("created_at").is_null()) lines.push_back("created by " + text_of(task.at("created_at")));
  }
  return all;
}

// All have come to rest, but for those that spin.
bool is_at_rest(const Json& dump) {
  const std::vector<Json> main = goroutines_in(dump, "runtime.main");
  const Json& tasks = dump.at("tasks");
  return main.size() == 1 && main[0].at("state") == "select (no cases)" &&
         !goroutine_on_thread_in(dump, "main.readInKernel").is_null() &&
         std::all_of(tasks.begin(), tasks.end(), [](const Json& task) {
           return task.at("state") != "runnable" || task.at("name") == "main.spin";
         });
}

Json dump_at_rest(const Child& target) {
  Json before;
  return dump_when(target, [&](const Json& dump) {
    return is_at_rest(dump) && std::exchange(before, dump.at("tasks")) == dump.at("tasks");
  });
}

TEST_CASE("goroutines and their frames equal Go's own dump") {
  for (const GoVariant& go : go_variants()) {
    Target target({"env", "GOTRACEBACK=system", go.of("goroutines.go")});
    const Json dump = dump_at_rest(target);
    target.signal(SIGQUIT);
    GoroutineLines expected = parse_gos_dump(target.wait().err);
    // That is the stack which took the signal.
    expected.erase(0);
    const std::uint64_t on_thread = goroutine_on_thread_in(dump, "main.readInKernel");
    CHECK(expected[on_thread].at(0) == "syscall");
    expected.erase(on_thread);
    GoroutineLines found = parked_goroutines_of(dump);
    CHECK(found.size() == expected.size());
    for (const auto& [id, lines] : expected) CHECK(found[id] == lines);
    for (const Json& task : dump.at("tasks")) {
      const std::string name = task.at("name");
      CHECK(task.at("kind") == "goroutine");
      CHECK(task.at("complete") == true);
      CHECK(task.at("runtime_own") == (name.starts_with("runtime.") && name != "runtime.main"));
    }
  }
}

TEST_CASE("a goroutine's wait has its object, and no holder") {
  for (const GoVariant& go : go_variants()) {
    const Target target({go.of("goroutines.go")});
    const Json dump = dump_at_rest(target);
    std::map<std::string, std::string> printed;
    for (const std::string& line : split(target.out(), '\n'))
      printed[split(line, ' ').front()] = split(line, ' ').back();
    const auto check = [&](const std::string& function, std::size_t count, const char* kind,
                           const std::string& object) {
      const std::vector<Json> found = goroutines_in(dump, "main." + function);
      INFO(function);
      CHECK(found.size() == count);
      for (const Json& task : found) {
        const Json& wait = task.at("wait");
        CHECK(wait.at("kind") == kind);
        CHECK(wait.at("object") == object);
        CHECK((wait.at("holder_tid").is_null() && wait.at("holder_task").is_null()));
        if (printed[function].starts_with("0x")) CHECK(wait.at("address") == printed[function]);
      }
    };
    check("lockMutex", 2, "lock", "sync.Mutex");
    check("lockToWrite", 2, "lock", "sync.RWMutex");
    check("lockToRead", 1, "lock", "sync.RWMutex");
    check("awaitGroup", 1, "result", "sync.WaitGroup");
    check("awaitCond", 1, "signal", "sync.Cond");
    check("receive", 1, "channel", "chan *main.order");
    check("send", 1, "channel", "chan string");
    check("choose", 1, "channel", "chan *main.order or chan struct {}");
    check("receiveNil", 1, "channel", "nil chan");
    check("sleep", 1, "timer", "time.Sleep");
    const std::string fd = printed["readFile"];
    check("readFile", 1, "io",
          "fd " + fd + ": " + std::filesystem::read_symlink("/proc/" + target.pid() + "/fd/" + fd).string());
    CHECK(dump.at("deadlocks").empty());
  }
}

TEST_CASE("goroutines that are deep, preempted or in a finalizer are whole") {
  for (const GoVariant& go : go_versions()) {
    const Target target({"env", "GOMAXPROCS=1", go.of("goroutines.go"), "more"});
    const Json dump = dump_when(target, [](const Json& now) {
      const std::vector<Json> spinning = goroutines_in(now, "main.spin");
      const Json running = goroutine_on_thread_in(now, "main.spin");
      return is_at_rest(now) && !running.is_null() && spinning.size() == 1 && spinning[0].at("id") != running &&
             std::ranges::count(functions_of(spinning[0]), "runtime.asyncPreempt") == 1;
    });
    std::map<std::string, long> frames;
    for (const Json& task : dump.at("tasks")) {
      CHECK(task.at("complete") == true);
      if (task.at("runtime_own") == true) continue;
      for (const std::string& function : functions_of(task)) ++frames[function];
    }
    CHECK(frames["main.descend"] == 21 + 5001);
    CHECK(frames["main.spin"] == 1);
    CHECK(frames["main.finalize"] == 1);
  }
}

}  // namespace
}  // namespace sampler::test
