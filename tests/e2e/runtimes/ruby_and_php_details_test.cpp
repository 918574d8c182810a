// What only Ruby or PHP has.
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

void check_with_jit(const std::string& runtime, const Words& flags) {
  const Target target(shop_target(runtime, "mixed", flags));
  const Recording recording = record_main_thread(target, 400);
  const Stacks& stacks = recording.stacks;
  INFO(runtime << recording.result.err << stacks.digest());
  CHECK(share_of_seen(stacks, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.98);
  CHECK(stacks.share("call_native;through_native;native_work$") > 0.03);
  CHECK(stacks.share("call_native;through_native(;block[^;]*)?" + calls({"called_back", "spin"})) > 0.03);
  CHECK(stacks.weight("library.*(through_native|spin)|(through_native|spin).*library") == 0);
  // Only compiled code has no line, so this shows that the JIT has run.
  const auto lacks_line = [&](const output::Location& location) {
    return recording.profile.functions[location.lines.front().function].name.ends_with("spin") &&
           location.lines.front().number == 0;
  };
  CHECK(std::ranges::any_of(recording.profile.locations, lacks_line));
}

TEST_CASE("Ruby's frames are whole under YJIT", "[auto]") {
  const std::string runtime = each_ruby();
  // conda-forge builds that one without it.
  if (runtime != "ruby-3.2") check_with_jit(runtime, jit_flags(runtime));
}

TEST_CASE("Ruby's frames are whole under ZJIT") { check_with_jit("ruby-4.0", {"--zjit"}); }

TEST_CASE("PHP's frames are whole under each mode of its JIT", "[auto]") {
  const std::string runtime = each_php();
  check_with_jit(runtime, jit_flags(runtime, GENERATE("tracing", "function")));
}

TEST_CASE("60/30/10 programs of Ruby and PHP are reported within 5 points under their JITs", "[auto][long]") {
  const std::string runtime = each_of({"ruby", "php"});
  const Stacks stacks = record_shop(runtime, "split", 2000, jit_flags(runtime)).stacks;
  INFO(runtime << stacks.digest());
  CHECK_NEAR(share_of_seen(stacks, calls({"serve", "parse", "spin"})), 0.6, 0.05);
  CHECK_NEAR(share_of_seen(stacks, calls({"serve", "render", "spin"})), 0.3, 0.05);
  CHECK_NEAR(share_of_seen(stacks, calls({"serve", "store", "spin"})), 0.1, 0.05);
}

TEST_CASE("a fiber of Ruby or PHP has its own frames only", "[auto]") {
  const std::string runtime = each_of({"ruby", "php"});
  const Recording recording = record_main_thread(Target(shop_target(runtime, "resumed")), 500);
  const Stacks& stacks = recording.stacks;
  INFO(runtime << stacks.digest());
  const std::string fiber = runtime.starts_with("ruby") ? "levels\\) in Object#produce" : "in_fiber";
  CHECK(recording.complete_share() >= 0.97);
  CHECK_NEAR(share_of_seen(stacks, fiber + calls({"spin"})), 0.5, 0.15);
  CHECK(stacks.weight("resumed.*" + fiber) == 0);
  if (runtime.starts_with("php")) CHECK(stacks.share(";resumed;iterator_to_array;delegate;produce;spin") > 0.3);
}

TEST_CASE("a regular expression that PHP has compiled keeps its callers", "[auto]") {
  const std::string runtime = each_php();
  const Stacks stacks = record_shop(runtime, "matches", 300).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.share(";matches;[^;]*preg_match[^;]*;.*;\\[regular expression\\]$") > 0.5);
}

TEST_CASE("Ruby's threads have their names, and one of them the GIL", "[auto]") {
  const std::string runtime = each_ruby();
  const Target target(shop_target(runtime, "threads"));
  const Recording recording =
      record(target, {"--mode", "wall", "-d", "0.6", "--thread", "^Order processor north$|^" + target.pid() + "$"});
  INFO(runtime << recording.stacks.digest());
  CHECK_NEAR(recording.stacks.share("Object#threads;Kernel#sleep"), 0.5, 0.1);
  CHECK_NEAR(shares_by(recording, "thread")["Order processor north"], 0.5, 0.1);
  CHECK_NEAR(shares_by(recording, "gil")["held"], 0.5, 0.1);
}

TEST_CASE("the collectors of Ruby and PHP have their time, and their classes their names", "[auto]") {
  const std::string runtime = each_of({"ruby", "php"});
  CAPTURE(runtime);
  const double collecting = shares_by(record_shop(runtime, "churn", 1000), "activity")["gc"];
  CHECK(collecting > 0.02);
  CHECK(collecting < 0.6);
  const Recording split = record_shop(runtime, "split", 200);
  CHECK(shares_by(split, "activity")["gc"] == 0);
  CHECK(split.stacks.share(";Split(#|::)serve;") > 0.9);
}

}  // namespace
}  // namespace sampler::test
