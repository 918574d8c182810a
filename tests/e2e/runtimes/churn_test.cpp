// A name is true or it is marked, while code is freed and other code takes its place.
//
// Each target makes functions with a new six-digit number N, runs them and frees them, again and again. `a_N` calls
// `b_N`, which calls `c_N`, and they run only under the one of `anchor0` to `anchor2` that is N modulo 3. So a
// stack shows whether it could have happened. Most live for about 3 ms; now and then one lives long enough to be
// named.
#include <fmt/format.h>
#include <re2/re2.h>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

bool could_have_happened(const std::string& stack) {
  static const RE2 anchor_name("anchor([0-2])$");
  static const RE2 made_name("(?:Made|\\b([abc]))_(\\d{6})");
  std::optional<int> anchor;
  std::optional<int> made;
  std::string letters;
  for (const std::string& frame : split(stack, ';')) {
    if (int digit = 0; RE2::PartialMatch(frame, anchor_name, &digit)) {
      if (anchor || made) return false;
      anchor = digit;
    }
    re2::StringPiece rest(frame);
    std::string letter;
    for (int number = 0; RE2::FindAndConsume(&rest, made_name, &letter, &number); made = number) {
      if (made.value_or(number) != number || (anchor && number % 3 != *anchor)) return false;
      // Loading a class runs its constructor; all else needs an anchor, unless a mark stands for that.
      if (!letter.empty() && !anchor && stack.substr(0, stack.find(frame)).find('[') == std::string::npos)
        return false;
      letters += letter;
    }
  }
  // HotSpot records each call that it inlines, so only a mark may stand for one.
  if (stack.find("Churn$Made_") != std::string::npos && stack.find('[') == std::string::npos)
    return std::string_view("abc").starts_with(letters);
  return std::ranges::adjacent_find(letters, std::greater_equal()) == letters.end();
}

void check_churn(const Words& command, const Words& flags = {}, double cpu_seconds = 0.6) {
  const Target target(command);
  INFO(fmt::to_string(fmt::join(command + flags, " ")));
  // How soon a long-lived one comes depends on the machine.
  wait_until("a function that was made has its name", [&] {
    Recorder recorder("attach", Words{target.pid()} + flags);
    recorder.wait_until_recording();
    target.wait_for_work(cpu_seconds);
    recorder.process().signal(SIGINT);
    const Stacks stacks = recorder.finish().stacks;
    Stacks impossible;
    for (const auto& [stack, weight] : stacks.weights()) {
      if (!could_have_happened(stack))
        impossible.add(stack.substr(stack.size() - std::min<std::size_t>(stack.size(), 300)), weight);
    }
    INFO(impossible.digest() << "\nof " << stacks.total());
    CHECK(impossible.total() == 0);
    return stacks.weight("[abc]_\\d{6}") > 0.02 * stacks.weight("anchor[0-2]|[abc]_\\d{6}|\\[unread");
  });
  std::filesystem::remove("/tmp/perf-" + target.pid() + ".map");
}

TEST_CASE("a stack of a churning target shows whether it could have happened") {
  CHECK(could_have_happened("main;Churn.anchor1;Churn$Made_100000.a_100000;[unread Java];c_100000"));
  CHECK(could_have_happened("[incomplete];b_100001;c_100001"));
  CHECK_FALSE(could_have_happened("main;anchor0;a_100000"));
  CHECK_FALSE(could_have_happened("main;anchor1;a_100000;b_100003"));
  CHECK_FALSE(could_have_happened("main;anchor1;Made_100003.a_100000"));
  CHECK_FALSE(could_have_happened("main;anchor1;a_100000;c_100000;c_100000"));
  CHECK_FALSE(could_have_happened("main;gc;c_100000"));
  CHECK_FALSE(could_have_happened("main;Churn.anchor1;Churn$Made_100000.a_100000;Churn$Made_100000.c_100000"));
}

TEST_CASE("no Java method has its successor's name", "[auto]") {
  const std::string runtime = each_java();
  const Words flags =
      split(GENERATE_REF(from_range(collectors_of(runtime) + Words{"-XX:+UseG1GC -XX:-UsePerfData"})), ' ');
  const Words more = flags == Words{"-XX:+UseG1GC"} ? Words{"-XX:+ExplicitGCInvokesConcurrent"} : Words();
  // In a small code cache, compiled methods soon take one another's places too. At this rate some samples are
  // walked while a collection takes their callers apart.
  check_churn(java_target(runtime, "Churn", flags + more + Words{"-Xmx64m", "-XX:ReservedCodeCacheSize=3m"}),
              {"--rate", "250us"});
}

TEST_CASE("no inlined Java method is left out while a collection frees its records", "[auto]") {
  const Words command =
      java_target("java-25", "Churn", {"-XX:+UseSerialGC", "-Xmx64m", "-XX:ReservedCodeCacheSize=3m"});
  const std::string library = build_target("managed/slow_free.c", {"-shared", "-fPIC"});
  check_churn(Words{"env", "LD_PRELOAD=" + library} + command, {"--rate", "250us"}, 8);
}

TEST_CASE("no JavaScript function has its successor's name", "[auto]") {
  const std::string runtime = each_node();
  const Words flags = GENERATE(Words(), Words{"--compact-on-every-full-gc"});
  const Words command =
      Words{program_of(runtime), "--expose-gc"} + flags + Words{source_path("targets/managed/churn.js")};
  // Without BPF, `auto` would stop the thread as `ptrace` does.
  const bool uses_events = engine_under_test() != "ptrace";
  if (uses_events) require_perf();
  check_churn(command, uses_events ? Words{"--engine", "perf"} : Words());
}

TEST_CASE("no method of .NET has its successor's name", "[auto]") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10");
  const auto [mode, setting] = GENERATE(table<std::string, std::string>({
      {"churn-dynamic", "DOTNET_gcServer=0"},
      {"churn-copies", "DOTNET_gcServer=1"},
      {"churn-copies", "DOTNET_EnableDiagnostics=0"},
  }));
  check_churn(Words{"env", setting} + managed_target(runtime, mode));
}

TEST_CASE("no method of Mono has its successor's name", "[auto]") {
  const std::string runtime = GENERATE("mono", "mono-boehm");
  check_churn(managed_target(runtime, GENERATE("churn-dynamic", "churn-copies")));
}

TEST_CASE("no Python function has its successor's name", "[auto]") {
  check_churn({program_of(each_python()), source_path("targets/managed/churn_of_functions.py")});
}

TEST_CASE("no method of Ruby or function of PHP has its successor's name", "[auto]") {
  const std::string runtime = each_of({"ruby", "php"});
  const Words flags = GENERATE_REF(Words(), jit_flags(runtime));
  const std::string file = runtime.starts_with("ruby") ? "churn.rb" : "churn.php";
  check_churn(Words{program_of(runtime)} + flags + Words{source_path("targets/managed/" + file)});
}

TEST_CASE("no function of a JIT map has its successor's name", "[auto]") {
  check_churn({build_target("jit.c"), "churn", GENERATE("reuse", "rewrite", "dump")});
}

}  // namespace
}  // namespace sampler::test
