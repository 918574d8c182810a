#include <re2/re2.h>

#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {
namespace {

Words ruby_threads(const std::string& runtime) {
  return {program_of(runtime), source_path("targets/stuck/ruby_threads.rb")};
}

// What the target has printed after "ready".
Json own_frames_of(const Child& target) {
  wait_until("it has listed its frames", [&] { return target.out().ends_with("]\n"); });
  return Json::parse(split(target.out(), '\n').at(1));
}

TEST_CASE("dump names what Ruby's threads wait for, and who holds it") {
  const std::string runtime = every_one_of({"ruby"});
  CAPTURE(runtime);
  const Target target(ruby_threads(runtime));
  const Json dump = dump_when(target, [](const Json& each) { return !each.at("deadlocks").empty(); });
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"pays-forth", "pays-back"}});
  const auto wait_of = [&](const char* name) { return dumped_thread(dump, name).at("wait"); };
  CHECK(wait_of("gate").at("object") == "Mutex");
  CHECK(wait_of("gate").at("holder_tid") == dumped_thread(dump, "keeper").at("tid"));
  CHECK(wait_of("joins").at("holder_tid") == dumped_thread(dump, "pays-back").at("tid"));
  CHECK(wait_of("timed-joins").at("object") == "Thread#join");
  CHECK(wait_of("timed-joins").at("holder_tid").is_null());
  CHECK_NOTHROW(dumped_thread(dump, "a name of more than 15 letters: größer"));
  const Result text = run({sampler_program(), "dump", target.pid()});
  INFO(text.out);
  CHECK(RE2::PartialMatch(text.out, R"("queue": .*\[idle\])"));
  CHECK_FALSE(RE2::PartialMatch(text.out, R"("pipe": .*\[idle\])"));
  CHECK(text.err.find("take turns") == std::string::npos);
}

TEST_CASE("dump names the holder of the GIL for which a Ruby thread waits") {
  const std::string runtime = every_one_of({"ruby"});
  CAPTURE(runtime);
  const Target target(
      {program_of(runtime), "-e", "3.times { Thread.new { loop {} } }; puts 'ready'; $stdout.flush; sleep"});
  wait_until("dump shows the wait", [&] {
    return RE2::PartialMatch(output_of({sampler_program(), "dump", target.pid()}), "waiting for the GIL.*held by");
  });
}

TEST_CASE("dump warns that Ruby's threads share native threads") {
  const Target target(Words{"env", "RUBY_MN_THREADS=1"} + ruby_threads(GENERATE("ruby-3.3", "ruby-4.0")));
  CHECK_HAS(run({sampler_program(), "dump", target.pid()}).err, "take turns on native threads");
}

TEST_CASE("a Ruby thread has the frames and lines of its backtrace") {
  const std::string runtime = every_one_of({"ruby"});
  CAPTURE(runtime);
  const Target target(ruby_threads(runtime));
  const Json expected = own_frames_of(target);
  const Json dump = dump_json(target);
  Json found;
  Words names;
  for (const Json& frame : dumped_thread(dump, "deep").at("frames")) {
    const std::string name = frame.at("name");
    if (frame.at("kind") == "managed" || name.find('#') != std::string::npos) {
      found.push_back({name, frame.at("line")});
      names.push_back(name);
    }
  }
  CAPTURE(found, expected);
  CHECK(names == Words{"Kernel#sleep", "Far.away", "block in <class:Near>", "Far.away", "block in Far.away",
                       "Array#each", "Far.away", "Far.away", "block in <main> ruby_threads.rb",
                       "block in Object#start"});
  REQUIRE(found.size() == expected.size());
  // A backtrace gives a method of C the line of its caller.
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (names[index] != "Kernel#sleep" && names[index] != "Array#each")
      CHECK(found[index][1] == expected[index][1]);
  }
}

TEST_CASE("PHP has the frames and lines of its backtrace") {
  const std::string runtime = every_one_of({"php"});
  CAPTURE(runtime);
  const Target target({program_of(runtime), source_path("targets/stuck/php_sleeper.php")});
  Json expected = own_frames_of(target);
  expected.insert(expected.begin(), Json::array({"sleep", 0}));
  const Json dump =
      dump_when(target, [](const Json& each) { return each.at("threads").at(0).at("state") == "sleeping"; });
  Json found;
  for (const Json& frame : dump.at("threads").at(0).at("frames")) {
    const std::string name = frame.at("name");
    const bool is_first_sleep = name == "sleep" && frame.at("kind") == "runtime";
    if (frame.at("kind") == "managed" || is_first_sleep || name == "array_map")
      found.push_back({name, frame.at("line")});
  }
  CHECK(found.back().at(0) == "{main} php_sleeper.php");
  found.erase(found.size() - 1);
  CHECK(found == expected);
}

}  // namespace
}  // namespace sampler::test
