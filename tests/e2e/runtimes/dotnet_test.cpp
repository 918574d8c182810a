#include <fmt/core.h>

#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

std::string each_version() { return GENERATE("dotnet-8", "dotnet-10"); }

TEST_CASE(".NET frames have files and lines from a PDB beside the assembly or inside it") {
  const std::string runtime = each_version();
  const Words flags = GENERATE(Words(), Words{"-debug:embedded"});
  const Target target(run_managed(runtime, build_managed(runtime, flags)) + Words{"split"});
  CHECK(share_at(record_main_thread(target, 500), line_that_says("// line of the loop")) > 0.8);
  wait_until("a dump shows the call", [&] {
    return output_of({sampler_program(), "dump", target.pid()}).find(line_that_says("// line of the call")) !=
           std::string::npos;
  });
}

TEST_CASE("a rundown may be larger than 32 MB where there is memory to spare") {
  const Target target(managed_target("dotnet-10", "many-methods"));
  const Recording recording = record_main_thread(target, 1500);
  INFO(recording.result.err);
  CHECK(recording.warnings().empty());
  CHECK(shares_by(recording, "appdomain")["clrhost"] > 0.9);
}

TEST_CASE("the PDB of another build gives no lines") {
  const Scratch folder;
  const fs::path own = fs::path(build_managed("dotnet-10")).parent_path();
  fs::copy(own, folder.path());
  fs::copy(fs::path(build_managed("dotnet-10", {"-checked+"})).replace_extension("pdb"), folder / "shop.pdb",
           fs::copy_options::overwrite_existing);
  const Target target(run_managed("dotnet-10", folder / "shop.dll") + Words{"osr"});
  const std::string dump = output_of({sampler_program(), "dump", target.pid()});
  CHECK_HAS(dump, "Shop.Code.EnterOnce (shop.dll)");
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid(), "--debug-dir", own}), "Code.cs:");
}

TEST_CASE("methods of an assembly that is unloaded keep their names", "[auto]") {
  const Recording recording = record_main_thread(Target(managed_target(each_version(), "unload")), 1000);
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share("LoadAndUnload;.*;Shop.Transient.Visit;Shop.Split.Spin$") > 0.7);
  CHECK(share_of_seen(recording.stacks, under_main) >= 0.99);
  CHECK(recording.stacks.share(unnamed_method) <= 0.03);
  CHECK(shares_by(recording, "assembly")["shop"] > 0.7);
}

TEST_CASE("a .NET process that can unload an assembly is not asked to list its methods") {
  const std::string runtime = each_version();
  const Words mapping = {"env", GENERATE("DOTNET_EnableWriteXorExecute=0", "DOTNET_EnableWriteXorExecute=1")};
  const auto dump_of = [&](const std::string& mode) {
    const Target target(mapping + managed_target(runtime, mode));
    target.wait_for_work(0.2);
    return run({sampler_program(), "dump", target.pid()});
  };
  const auto unloading = dump_of("unload");
  CHECK_HAS(unloading.err, "has an assembly that can be unloaded");
  CHECK_HAS(unloading.out, "Shop.Program.Main");
  // Only the list gives the tier of a method that was compiled before.
  CHECK(unloading.out.find("[tier") == std::string::npos);
  const auto steady = dump_of("split");
  CHECK(steady.err.find("unloaded") == std::string::npos);
  CHECK_HAS(steady.out, "[tier");
}

TEST_CASE("the summary lists hot methods that are not optimised and no others") {
  const Words target = managed_target(each_version(), "split");
  const Words never_again = {"env",
                             "DOTNET_TC_BackgroundWorkerTimeoutMs=0",
                             "DOTNET_TC_CallCounting=0",
                             "DOTNET_TC_OnStackReplacement=0",
                             "DOTNET_TC_CallCountingDelayMs=FFFFF",
                             "DOTNET_OSR_HitLimit=7FFFFFF",
                             "DOTNET_TC_OnStackReplacement_InitialCounter=7FFFFFFF"};
  const Recording slow = record_samples(Target(never_again + target), 300);
  CHECK_HAS(slow.result.err, "Shop.Split.Spin [tier0]");

  const Target quick(target);
  wait_until("it is optimised", [&] { return shares_by(record_main_thread(quick, 300), "tier")["tier1"] > 0.9; });
  CHECK(record_main_thread(quick, 300).result.err.find("Slow code") == std::string::npos);
}

TEST_CASE("a .NET target is left with no file and no open session") {
  const Scratch folder;
  Target target(Words{"env", "TMPDIR=" + folder.path().string()} + managed_target(each_version(), "split"));
  const Words before = folder.names();
  CHECK(record_main_thread(target, 300).statistics.runtimes.size() == 1);
  output_of({sampler_program(), "dump", target.pid()});
  CHECK(folder.names() == before);
  CHECK(!fs::exists("/tmp/perf-" + target.pid() + ".map"));
  wait_until("only the socket's own thread is left", [&] { return event_threads(target.pid()) == 1; });
  target.finish();
}

TEST_CASE("with the socket off .NET is named from its memory and the summary says so", "[auto]") {
  const Target target(Words{"env", "DOTNET_EnableDiagnostics=0"} + managed_target(each_dotnet(), "library"));
  const Recording recording = record_main_thread(target, 1000);
  INFO(recording.stacks.digest());
  CHECK_HAS(recording.result.err, "its diagnostics socket is turned off");
  CHECK(share_of_seen(recording.stacks, "Main;Shop.Program.Repeat") >= 0.99);
  CHECK(recording.stacks.share("Library;System.Collections.Generic.") > 0.1);
  CHECK_HAS(output_of({sampler_program(), "doctor", target.pid()}), "without DOTNET_EnableDiagnostics=0");
}

TEST_CASE("a .NET process in a container is named from outside") {
  require_root();
  const std::string runtime = each_version();
  const Scratch inside;
  // Its assembly and its socket are where only it can see them.
  const std::string start =
      R"(mount -t tmpfs none "$1" && cp "$2"/* "$1" && export TMPDIR="$1" && shift 2 && exec "$@")";
  const Target container(Words{"unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", start,
                               "sh", inside.path(), fs::path(build_managed(runtime)).parent_path()} +
                         run_managed(runtime, inside / "shop.dll") + Words{"split"});
  const Recording recording = Recorder("attach", {container.children().at(0), "-d", "1.5"}).finish();
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.warnings().empty());
  CHECK(recording.stacks.share("Main;.*Shop.Split.Spin$") > 0.7);
  CHECK(share_at(recording, line_that_says("// line of the loop")) > 0.6);
}

TEST_CASE("a stopped .NET process stays stopped and is named") {
  Target target(managed_target(each_version(), "osr"));
  target.signal(SIGSTOP);
  wait_until("it has stopped", [&] { return target.states().find_first_not_of('T') == std::string::npos; });
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "Shop.Code.EnterOnce");
  wait_until("it is still stopped", [&] { return target.states().find_first_not_of('T') == std::string::npos; });
  target.signal(SIGCONT);
  wait_until("no session is left", [&] { return event_threads(target.pid()) == 1; });
  target.finish();
}

}  // namespace
}  // namespace sampler::test
