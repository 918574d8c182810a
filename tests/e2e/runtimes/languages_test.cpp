// What holds for Java, JavaScript, Python, Ruby and PHP alike.
#include <fmt/core.h>
#include <re2/re2.h>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

const Words languages = {"java", "node", "python", "ruby", "php"};

std::string each_runtime() { return each_of(languages); }

std::string each_language() { return GENERATE("java-17", "node-24", "python-3.8", "ruby-4.0", "php-8.2"); }

TEST_CASE("each language's 60/30/10 program is reported within 5 points", "[auto][long]") {
  const std::string runtime = each_runtime();
  const Recording recording = record_shop(runtime, "split", 2000);
  INFO(runtime << recording.stacks.digest());
  CHECK_NEAR(share_of_seen(recording.stacks, calls({"serve", "parse", "spin"})), 0.6, 0.05);
  CHECK_NEAR(share_of_seen(recording.stacks, calls({"serve", "render", "spin"})), 0.3, 0.05);
  CHECK_NEAR(share_of_seen(recording.stacks, calls({"serve", "store", "spin"})), 0.1, 0.05);
  CHECK(shares_by(recording, "kind")["managed"] > (runtime.starts_with("python") ? 0.2 : 0.9));
}

TEST_CASE("each language's frames are on both sides of native ones", "[auto]") {
  const std::string runtime = every_one_of(languages);
  const Recording recording = record_shop(runtime, "mixed", 1000);
  const Stacks& stacks = recording.stacks;
  INFO(runtime << stacks.digest());
  const std::string down = calls({"mixed"}) + "(.*;)?through_native;";
  CHECK(stacks.share(down + "native_work$") > 0.03);
  CHECK(stacks.share(down + "(.*;)?[^;]*called_?[bB]ack") > 0.05);
  CHECK(stacks.weight("library.*(through_native|spin)|(through_native|spin).*library") == 0);
  CHECK(stacks.share(calls({"mixed", "library"})) > 0.03);
}

TEST_CASE("each language's stacks are whole while code and objects come and go", "[auto][long]") {
  const std::string runtime = each_runtime();
  const Recording recording = record_shop(runtime, "churn", 2000);
  const Stacks& stacks = recording.stacks;
  INFO(runtime << stacks.digest());
  if (!runtime.starts_with("java") && !runtime.starts_with("node")) {
    CHECK(stacks.weight(";even;.*for_odd|;odd;.*for_even") == 0);
    CHECK(stacks.share(";even;.*for_even") > 0.1);
    CHECK(stacks.share(";odd;.*for_odd") > 0.1);
  } else {
    CHECK(stacks.share("[vV]ictim") > 0.02);
    CHECK(stacks.weight("allocate.*[vV]ictim") == 0);
    // After about 2 s Maglev inlines both callers, which hides them.
    const Stacks shown =
        runtime == "node-24" ? record_shop(runtime, "churn", 2000, {"--no-maglev-inlining"}).stacks : stacks;
    CHECK(shown.share(calls({"allocate"})) > 0.02);
    CHECK(shown.share(calls({"deoptimise"}) + ".*[vV]ictim") > 0.02);
    if (stacks.share(calls({"allocate"})) <= 0.02) CHECK_HAS(recording.result.err, "--no-maglev-inlining");
  }
}

int line_of_call(const std::string& file) {
  const std::string text = read_file(source_path("targets/managed/" + file));
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, text.find("line of the call")), '\n'));
}

TEST_CASE("every command knows each language") {
  const std::string runtime = each_runtime();
  CAPTURE(runtime);
  const Target target(shop_target(runtime, "split"));
  if (runtime == "node-24") wait_for_last_compiler(target);
  const std::map<std::string, std::string> files = {
      {"java", "Shop.java"}, {"node", "shop.js"}, {"python", "shop.py"}, {"ruby", "shop.rb"}, {"php", "shop.php"}};
  const std::string& file = files.at(split(runtime, '-').at(0));
  const std::string place = fmt::format("{}:{}", file, line_of_call(file));
  wait_until("dump shows the call", [&] {
    return RE2::PartialMatch(output_of({sampler_program(), "dump", target.pid()}), "serve .*" + place + "\\b");
  });
  const std::string diagnosis = output_of({sampler_program(), "doctor", target.pid()});
  INFO(diagnosis);
  CHECK(RE2::PartialMatch(diagnosis, "\\nok +runtime "));
  const Scratch folder;
  for (const std::string name : {"a", "b"}) {
    output_of({sampler_program(), "attach", target.pid(), "-d", "0.3", "-o", folder / (name + ".pb.gz"), "-o",
               folder / "out.html"});
  }
  CHECK_HAS(read_file(folder / "out.html"), "render\"");
  CHECK_HAS(output_of({sampler_program(), "diff", "--own-code", folder / "a.pb.gz", folder / "b.pb.gz"}), "spin");
}

TEST_CASE("each language outlives any number of killed profilers") {
  const std::string runtime = each_language();
  CAPTURE(runtime);
  Target target(shop_target(runtime, "churn"));
  kill_profilers(target, 200, std::chrono::milliseconds(80));
  target.finish();
}

TEST_CASE("a runtime of an unknown version has native stacks and one warning") {
  const std::string runtime = GENERATE("java-17", "node", "python-3.11", "ruby-3.1", "php-8.2");
  const Scratch folder;
  // Debian's extensions of PHP would miss the symbol, and RubyGems would mind the version.
  std::map<std::string, Words> flags = {{"php-8.2", {"-n"}}, {"ruby-3.1", {"--disable-gems"}}};
  Words command = shop_target(runtime, "mixed", flags[runtime]);
  if (runtime == "java-17") {
    const std::string home = std::filesystem::path(command[0]).parent_path().parent_path();
    output_of({"cp", "-rs", home + "/lib", folder.path()});
    std::filesystem::remove(folder / "lib/server/libjvm.so");
    write_disguised(home + "/lib/server/libjvm.so", "_frame_complete_offset", folder / "lib/server/libjvm.so");
    command.insert(command.begin() + 1, "-XXaltjvm=" + folder / "lib/server");
  } else if (runtime == "ruby-3.1") {
    write_disguised("/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1",
                    output_of({command[0], "-e", "print RUBY_VERSION"}), folder / "libruby-3.1.so.3.1", 2);
    command = Words{"env", "LD_LIBRARY_PATH=" + folder.path().string()} + command;
  } else {
    write_disguised(command[0],
                    runtime == "node"      ? "v8dbg_SmiShiftSize"
                    : runtime == "php-8.2" ? "executor_globals"
                                           : "Py_Version",
                    folder / "program");
    command[0] = folder / "program";
  }
  const Recording recording = record_samples(Target(command), 500);
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(std::ranges::count_if(split(recording.result.err, '\n'), [](const std::string& line) {
          return line.find("is not a version") != std::string::npos;
        }) == 1);
  CHECK(recording.stacks.weight("through_native;native_work$") > 0);
  CHECK(recording.stacks.weight("mixed|spin\\b") == 0);
}

}  // namespace
}  // namespace sampler::test
