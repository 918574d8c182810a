#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {
namespace {

Words python_tasks(const std::string& runtime, const Words& arguments) {
  return Words{program_of(runtime), source_path("targets/stuck/python_tasks.py")} + arguments;
}

// By their names, as "kind: object, holder".
std::map<std::string, std::string> asyncio_waits(const Json& dump) {
  std::map<std::string, std::string> waits;
  for (const Json& task : dump.at("tasks")) {
    const Json& wait = task.at("wait");
    if (wait.is_null()) continue;
    std::string& text = waits[task.at("name")];
    text = wait.at("kind").get<std::string>() + ": " + wait.at("object").get<std::string>();
    for (const Json& other : dump.at("tasks")) {
      if (other.at("id") == wait.at("holder_task")) text += ", " + other.at("name").get<std::string>();
    }
  }
  return waits;
}

// The names in each. `deadlocks` has only cycles with a thread in them.
std::set<std::set<std::string>> deadlocked_tasks(const Json& dump) {
  std::set<std::set<std::string>> all;
  for (const Json& finding : dump.at("findings")) {
    if (finding.at("kind") != "deadlock") continue;
    const Json& ids = finding.at("task_ids");
    std::set<std::string> names;
    for (const Json& task : dump.at("tasks")) {
      if (std::count(ids.begin(), ids.end(), task.at("id")) > 0) names.insert(task.at("name"));
    }
    all.insert(names);
  }
  return all;
}

TEST_CASE("dump has the tasks of asyncio.all_tasks(), with their chains of await and what they wait for") {
  const std::string runtime = every_one_of({"python"});
  CAPTURE(runtime);
  const Target target(python_tasks(runtime, {"parked", "200"}));
  wait_until("it has listed its tasks", [&] { return target.out().ends_with("}\n"); });
  const Json expected = Json::parse(split(target.out(), '\n').at(1));
  const Json dump = dump_json(target);
  Json stacks = Json::object();
  for (const Json& task : dump.at("tasks")) {
    const std::string name = task.at("name");
    CAPTURE(name);
    CHECK(task.at("kind") == "asyncio");
    CHECK(task.at("complete") == true);
    CHECK(task.at("state") == (name == "cancelled" && is_at_least(runtime, "3.11") ? "cancelling" : "pending"));
    for (const Json& frame : task.at("frames"))
      stacks[name].push_back(frame.at("name").get<std::string>() + ":" + frame.at("line").dump());
  }
  CHECK(dump.at("tasks").size() == expected.size());
  CHECK(Json::diff(expected, stacks) == Json::array());

  auto waits = asyncio_waits(dump);
  CHECK(waits["Task-1"] == "result: asyncio.gather");
  CHECK(waits["holds"] == "timer: asyncio.sleep");
  CHECK(waits["lock-1"] == "lock: asyncio.Lock Stock.guard");
  CHECK(waits["event"] == "signal: asyncio.Event");
  CHECK(waits["python-event"] == "signal: asyncio.Event");
  CHECK(waits["queue"] == "channel: asyncio.Queue");
  CHECK(waits["future"] == "result: asyncio.Future");
  CHECK(waits["python"] == "result: asyncio.Future");
  CHECK(waits["awaits-task"] == "result: asyncio.Task, future");
  CHECK(waits["awaits-python"] == "result: asyncio.Task, python");
  CHECK(waits["ring-1"] == "result: asyncio.Task, ring-2");
  CHECK(waits["ring-2"] == "result: asyncio.Task, ring-1");
  CHECK(waits["wait-for-2"].find(',') == std::string::npos);
  if (is_at_least(runtime, "3.11")) {
    CHECK(waits["timeout-2"] == "result: asyncio.Task");
    CHECK(waits["no-limit"] == "result: asyncio.Task, unhurried");
  }
  CHECK(deadlocked_tasks(dump) == std::set<std::set<std::string>>{{"ring-1", "ring-2"}});
  CHECK(dumped_thread(dump, "MainThread").at("task").is_null());
  for (const Json& finding : dump.at("findings")) CHECK(finding.at("kind") != "blocked_loop");
}

TEST_CASE("dump leads with the handler that blocks an asyncio server") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  const Target target(python_tasks(runtime, {"server"}));
  const Json dump = dump_when(target, [](const Json& each) {
    return std::ranges::any_of(each.at("findings"),
                               [](const Json& one) { return one.at("kind") == "blocked_loop"; });
  });
  const Json& running = dumped_thread(dump, "MainThread").at("task");
  CHECK(!running.is_null());
  for (const Json& task : dump.at("tasks")) {
    CHECK(task.at("id") != running);
    if (task.at("name") == "not-started") CHECK(functions_of(task) == Words{"forever"});
  }
  const auto waits = asyncio_waits(dump);
  // The other connections, the server itself, and the task that has not started.
  CHECK(dump.at("tasks").size() == 29 + 2);
  CHECK(std::ranges::count(waits, "io: asyncio.StreamReader", &decltype(waits)::value_type::second) == 29);
  const std::string screen = first_screen(dump_text(target));
  CAPTURE(screen);
  CHECK(screen.find("handle_order") != std::string::npos);
  CHECK(screen.find("look_up_price") != std::string::npos);
}

TEST_CASE("a thread runs the eager asyncio task, and the task that has started it is listed") {
  const Target target(python_tasks(GENERATE("python-3.12", "python-3.15"), {"eager"}));
  const Json dump = dump_json(target);
  CHECK(!dumped_thread(dump, "MainThread").at("task").is_null());
  REQUIRE(dump.at("tasks").size() == 1);
  CHECK(functions_of(dump.at("tasks").at(0)) == Words{"eager"});
}

TEST_CASE("an asyncio task of an unknown layout gives a warning, and the threads as before") {
  const Target target(python_tasks("python-3.11", {"odd_layout"}));
  const Result result = sampler({"dump", "--json", target.pid()});
  CHECK_HAS(result.err, "locks and tasks are not shown");
  const Json dump = Json::parse(result.out);
  CHECK(dump.at("tasks").empty());
  CHECK(std::ranges::count(functions_of(dumped_thread(dump, "MainThread")), "BaseEventLoop.run_forever") == 1);
}

TEST_CASE("a chain of await ends at a type that only has the name of CPython's coroutines") {
  const Target target(python_tasks(each_python(), {"foreign"}));
  const Json dump = dump_json(target);
  REQUIRE(dump.at("tasks").size() == 21);
  for (const Json& task : dump.at("tasks")) {
    if (task.at("name") != "foreign") continue;
    CHECK(functions_of(task) == Words{"await_it"});
    CHECK(task.at("complete") == false);
  }
}

TEST_CASE("asyncio tasks that move on have no false stacks, and show no deadlock") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  const Target target(python_tasks(runtime, {"busy"}));
  int chains = 0;
  for (int left = 12; left > 0; --left) {
    const Json dump = dump_json(target);
    CHECK(dump.at("deadlocks").empty());
    CHECK(deadlocked_tasks(dump).empty());
    for (const Json& finding : dump.at("findings")) CHECK(finding.at("kind") != "blocked_loop");
    for (const Json& task : dump.at("tasks")) {
      const Words functions = functions_of(task);
      if (functions.size() < 2 || (functions.back() != "left" && functions.back() != "right")) continue;
      CHECK(functions[functions.size() - 2] == functions.back() + "_leaf");
      ++chains;
    }
  }
  CHECK(chains > 0);
}

}  // namespace
}  // namespace sampler::test
