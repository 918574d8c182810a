// Names, lines and inlined methods, as the source has them, in programs as they are shipped.
#include <nlohmann/json.hpp>

#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

TEST_CASE("async methods and iterators and lambdas have the names of their source") {
  const std::string runtime = GENERATE("dotnet-6", "dotnet-10", "mono");
  const Stacks stacks =
      record_samples(Target(Words{"env", "DOTNET_TieredPGO=0"} + managed_target(runtime, "renamed")), 600).stacks;
  INFO(runtime << stacks.digest());
  for (const std::string name : {"Quote", "Prices", "Renamed.\\{lambda#1\\}"})
    CHECK(stacks.share(";Shop.Sites." + name + ";Shop.Split.Spin$") > 0.08);
  if (runtime != "mono") CHECK(stacks.share(";Shop.Sites.Renamed.Local;Shop.Split.Spin$") > 0.08);
  CHECK(stacks.weight(">[bdgm]__|c__") == 0);
}

TEST_CASE("methods that the JIT has inlined are shown if it keeps a record of them") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-9", "dotnet-10");
  const Words settings = {"env", "DOTNET_RichDebugInfo=1", "DOTNET_TieredCompilation=0"};
  const Recording recording = record_main_thread(Target(settings + managed_target(runtime, "statements")), 300);
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.share(";Shop.Inlined.Statements;Shop.Inlined.Add;Shop.Inlined.Scramble$") > 0.9);
  CHECK(share_at(recording, line_that_says("// line of the inlined loop", "Inlined.cs")) > 0.9);
  CHECK_HAS(recording.result.err, "inlined methods that are one expression");
}

TEST_CASE("precompiled and JIT code have the lines of the runtime's own stack trace without its socket") {
  const std::string runtime = each_dotnet();
  Target target(Words{"env", "DOTNET_EnableDiagnostics=0"} + managed_target(runtime, "in-library") +
                Words{sdk_file(runtime, "FSharp/FSharp.Core.dll")});
  const auto dump = nlohmann::json::parse(output_of({sampler_program(), "dump", "--json", target.pid()}));
  std::string places;
  int precompiled = 0;
  for (const auto& thread : dump.at("threads")) {
    if (thread.at("tid") != target.id()) continue;
    for (const auto& frame : thread.at("frames")) {
      const std::string file = frame.at("file").is_string() ? frame.at("file").get<std::string>() : "";
      if (!(file.ends_with(".cs") || file.ends_with(".fs")) || frame.at("name") == "Shop.Sites.NamesThatNeverCome")
        continue;
      places +=
          (places.empty() ? "" : " ") + file.substr(file.find_last_of("/\\") + 1) + ":" + frame.at("line").dump();
      precompiled += frame.at("tier") == "precompiled" ? 1 : 0;
    }
  }
  INFO(runtime << dump.dump(1));
  CHECK(places == split(target.finish(), '\n').at(0));
  CHECK(precompiled > 0);
}

TEST_CASE("Mono's frames have lines from the files of either compiler") {
  const bool is_from_roslyn = GENERATE(false, true);
  const Scratch folder;
  std::filesystem::copy(std::filesystem::path(build_managed("mono", {"-debug"})).parent_path(), folder.path());
  if (is_from_roslyn) {
    std::filesystem::remove(folder / "shop.exe.mdb");
    Words compile = csharp_compiler("dotnet-8");
    std::erase_if(compile, [](const std::string& word) { return word.starts_with("-r:"); });
    for (const std::string library : {"mscorlib", "System", "System.Core"})
      compile.push_back("-r:/usr/lib/mono/4.5/" + library + ".dll");
    output_of(compile + Words{"-d:MONO", "-unsafe", "-optimize+", "-out:" + folder / "shop.exe",
                              source_path("targets/managed/*.cs")});
  }
  const Target target(run_managed("mono", folder / "shop.exe") + Words{"split"});
  const Recording recording = record_main_thread(target, 300);
  CHECK(share_at(recording, line_that_says("// line of the loop")) > 0.8);
  const std::string call = "Shop.Split.Serve [^;]*" + line_that_says("// line of the call") + "\\);";
  const Stacks stacks = stacks_of(recording, {"--lines"});
  INFO(stacks.digest());
  CHECK(stacks.weight("Shop.Split.Parse") > 0);
  CHECK(stacks.weight(call + "Shop.Split.Parse") == stacks.weight("Shop.Split.Parse"));
}

TEST_CASE("an assembly that is replaced while Mono runs it gives no lines") {
  namespace fs = std::filesystem;
  const Scratch folder;
  fs::copy(fs::path(build_managed("mono", {"-debug"})).parent_path(), folder.path());
  const Target target(run_managed("mono", folder / "shop.exe") + Words{"osr"});
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "Code.cs:");
  const std::string other = build_managed("mono", {"-debug", "-checked+"});
  for (const std::string ending : {"", ".mdb"}) {
    fs::remove(folder / "shop.exe" + ending);
    fs::copy(other + ending, folder.path());
  }
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "Shop.Code.EnterOnce (shop.exe)");
}

TEST_CASE("a shipped program is named from its start") {
  const auto [runtime, form] = GENERATE(
      std::pair("dotnet-6", "single-file"), std::pair("dotnet-8", "self-contained"),
      std::pair("dotnet-8", "compressed single-file"), std::pair("dotnet-9", "framework-dependent single-file"),
      std::pair("dotnet-10", "framework-dependent"), std::pair("dotnet-10", "single-file"),
      std::pair("dotnet-10", "compressed single-file"));
  CAPTURE(runtime, form);
  const Scratch folder;
  const Words program = publish_managed(runtime, form, folder);
  const Recording recording =
      Recorder("run", Words{"--events", "gc,alloc", "--"} + program + Words{"job", "400"}).finish();
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.statistics.runtimes.begin()->starts_with(".NET " + split(runtime, '-').at(1) + ".0."));
  CHECK(recording.complete_share() >= 0.97);
  CHECK(recording.stacks.share(unnamed_method) <= 0.01);
  CHECK(recording.stacks.share("shop\\+0x") <= 0.01);
  CHECK(recording.stacks.weight("libhost\\w+\\.so\\+0x") == 0);
  auto tiers = shares_by(recording, "tier");
  CHECK(tiers["osr"] + tiers["tier1"] > 0.1);
  CHECK(share_at(recording, line_that_says("// line of the loop")) > 0.1);
  CHECK(stacks_of(recording, {"--measure", "alloc"}).share("^Shop.Program.Main;Shop.Sites.Job;Shop.Sites.Make") >
        0.95);

  const Target quiet(Words{"env", "DOTNET_EnableDiagnostics=0"} + program + Words{"threads"});
  const std::string dump = output_of({sampler_program(), "dump", quiet.pid(), "--verbose"});
  CHECK_HAS(dump, "System.Threading.Thread.Sleep");
  CHECK_HAS(dump, "Shop.Events.NamedThreads (");
  CHECK_HAS(dump, "Order processor north");
}

}  // namespace
}  // namespace sampler::test
