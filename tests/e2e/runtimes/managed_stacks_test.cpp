// What holds for .NET and for Mono alike.
#include <fmt/core.h>

#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

std::string each_csharp_runtime() { return GENERATE("dotnet-8", "dotnet-10", "mono"); }

Recording record_workload(const std::string& runtime, const std::string& mode) {
  Target target(managed_target(runtime, mode));
  Recording recording = record_main_thread(target, 1000);
  target.finish();
  INFO(recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, under_main) >= 0.99);
  CHECK(recording.stacks.share(unnamed_method) <= 0.03);
  return recording;
}

#define RECORD_WORKLOAD(mode)                                 \
  const std::string runtime = each_csharp_runtime();          \
  CAPTURE(runtime);                                           \
  const Recording recording = record_workload(runtime, mode); \
  const Stacks& stacks = recording.stacks;                    \
  INFO(stacks.digest())

TEST_CASE("managed library code is named", "[auto]") {
  RECORD_WORKLOAD("library");
  CHECK(stacks.share(";Shop.Code.Library;System.Collections.Generic.") > 0.1);
}

TEST_CASE("new and precompiled and native code are in one stack", "[auto]") {
  RECORD_WORKLOAD("mix");
  CHECK(stacks.share(";Shop.Code.Mix;Shop.Code.Checksum") > 0.002);
  CHECK(shares_by(recording, "tier")["precompiled"] > 0.02);
  auto kinds = shares_by(recording, "kind");
  CHECK(kinds["managed"] > 0.05);
  CHECK(kinds["runtime"] > 0.02);
  CHECK(kinds["native"] > 0.005);
  CHECK(shares_by(recording, "activity")["jit"] > 0.005);
}

TEST_CASE("a call into libm keeps its managed callers", "[auto]") {
  RECORD_WORKLOAD("pinvoke");
  CHECK(stacks.share(";Shop.Code.CallLibm;(.*;)?[^;]*gamma[^;]*;") > 0.3);
}

TEST_CASE("a callback from qsort keeps the frames on both sides", "[auto]") {
  RECORD_WORKLOAD("callback");
  CHECK(stacks.share(";Shop.Code.SortNatively;[^;]+;(.*;)?qsort[^;]*;.*;Shop.Code.Compare") > 0.02);
  CHECK(stacks.weight("Compare") == stacks.weight("SortNatively;.*qsort.*Compare"));
}

TEST_CASE("a method that was replaced while it ran shows once and under its caller", "[auto]") {
  RECORD_WORKLOAD("osr");
  CHECK(share_of_seen(stacks, ";Shop.Code.EnterOnce;Shop.Code.LoopForever") >= 0.99);
  CHECK(stacks.weight("LoopForever.*LoopForever") == 0);
  if (runtime != "mono") CHECK(shares_by(recording, "tier")["osr"] > 0.05);
}

TEST_CASE("a leaf with no frame keeps its caller", "[auto]") {
  RECORD_WORKLOAD("leaves");
  CHECK(stacks.share("\\.(Square|Twist)$") > 0.05);
  CHECK(stacks.weight("\\.Square$") == stacks.weight("Leaves;Shop.Code.CallSquare;Shop.Code.Square$"));
  CHECK(stacks.weight("\\.Twist$") == stacks.weight("Leaves;Shop.Code.CallTwist;Shop.Code.Twist$"));
}

TEST_CASE("generic and nested types are named", "[auto]") {
  RECORD_WORKLOAD("generics");
  if (runtime == "mono") {
    CHECK(stacks.share("Generics;Shop.Code.Box<>.Lid.Open;") > 0.8);
  } else {
    CHECK_NEAR(stacks.share("Generics;Shop.Code.Box.Lid<int>.Open;"), 0.5, 0.1);
    CHECK_NEAR(stacks.share("Generics;Shop.Code.Box.Lid<__Canon>.Open;"), 0.5, 0.1);
  }
}

TEST_CASE("catch and finally blocks belong to their method", "[auto]") {
  RECORD_WORKLOAD("handlers");
  CHECK(stacks.share(";Shop.Code.Handlers;Shop.Code.Recover;") > 0.25);
  CHECK(stacks.share(";Shop.Code.Handlers;Shop.Code.CleanUp;") > 0.25);
}

TEST_CASE("a dynamic method never has the name of one that had its place", "[auto]") {
  RECORD_WORKLOAD("dynamic");
  CHECK(stacks.weight("\\.Even;Shop.Transient.ForOdd|\\.Odd;Shop.Transient.ForEven") == 0);
  // Mono tells of no times, so a method has its name only once it has been seen.
  const double least = runtime == "mono" ? 0.01 : 0.3;
  CHECK(stacks.share("dynamicClass.Even;Shop.Transient.ForEven") > least);
  CHECK(stacks.share("dynamicClass.Odd;Shop.Transient.ForOdd") > least);
}

TEST_CASE("a managed 60/30/10 program is reported within 3 points", "[auto][long]") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10", "mono", "mono-boehm");
  const Recording recording = record_main_thread(Target(managed_target(runtime, "split")), 4000);
  INFO(runtime << recording.stacks.digest());
  CHECK_NEAR(share_of_seen(recording.stacks, "Serve;Shop.Split.Parse"), 0.6, 0.03);
  CHECK_NEAR(share_of_seen(recording.stacks, "Serve;Shop.Split.Render"), 0.3, 0.03);
  CHECK_NEAR(share_of_seen(recording.stacks, "Serve;Shop.Split.Store"), 0.1, 0.03);
  CHECK(shares_by(recording, "class")["Shop.Split"] > 0.9);
  CHECK(shares_by(recording, "assembly")["shop"] > 0.9);
  CHECK(shares_by(recording, "module")[runtime.starts_with("mono") ? "shop.exe" : "shop.dll"] > 0.9);
}

TEST_CASE("a managed program is named from its start to its exit", "[auto]") {
  const std::string runtime = each_csharp_runtime();
  const Recording recording =
      Recorder("run", Words{"--"} + managed_target(runtime, "brief") + Words{"1000"}).finish(7);
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.share("Main;Shop.Split.ServeFor;Shop.Split.Serve;") > 0.5);
  CHECK(recording.stacks.share(unnamed_method) <= 0.03);
  CHECK(recording.complete_share() > 0.95);
}

TEST_CASE("a managed target that is killed keeps its names", "[auto]") {
  const std::string runtime = each_csharp_runtime();
  const Target target(managed_target(runtime, "split"));
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(1);
  target.signal(SIGKILL);
  const Recording recording = recorder.finish();
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.share("Main;.*Shop.Split.Spin$") > 0.7);
  CHECK(recording.stacks.share(unnamed_method) <= 0.03);
}

TEST_CASE("managed threads have their whole names") {
  const Target target(managed_target(each_csharp_runtime(), "threads"));
  auto threads = shares_by(record_samples(target, 600), "thread");
  CHECK(threads["Order processor north"] > 0.2);
  CHECK(threads["Order processor south"] > 0.2);
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "\"Order processor south\"");
}

TEST_CASE("dump and doctor and the flame graph know managed code") {
  const std::string runtime = each_csharp_runtime();
  const Target target(managed_target(runtime, "osr"));
  const std::string dump = output_of({sampler_program(), "dump", target.pid()});
  CHECK_HAS(dump, "Shop.Code.EnterOnce");
  CHECK_HAS(dump, runtime == "mono" ? "(shop.exe) [tier1]" : "[osr]");
  CHECK_HAS(output_of({sampler_program(), "dump", "--json", target.pid()}), R"("assembly": "shop")");
  CHECK_HAS(output_of({sampler_program(), "doctor", target.pid()}), "generated code has names");
  const Scratch folder;
  output_of({sampler_program(), "attach", target.pid(), "-d", "0.5", "-o", folder / "out.html"});
  CHECK_HAS(read_file(folder / "out.html"), "Shop.Code.LoopForever");
}

std::string large_source() {
  std::string source = "using System; using System.Linq; using System.Collections.Generic;\n";
  for (int index = 0; index < 600; ++index) {
    source += fmt::format(R"(public class C{0}<T> {{
      List<T> items = new List<T>();
      public IEnumerable<string> Names() {{ foreach (var item in items) yield return "n{0}" + item; }}
      public int Sum(int[] values) {{
        int sum = {0};
        foreach (var value in values.Where(each => each % 3 == 1).Select(each => each * {0})) {{
          try {{ sum = checked(sum * value - items.Count); }} catch (OverflowException) {{ sum = 0; }}
        }}
        return sum;
      }} }})",
                          index);
  }
  return source;
}

TEST_CASE("the C# compilers are unwound and named", "[auto][long]") {
  const std::string runtime = each_csharp_runtime();
  const Scratch folder;
  write_text(folder / "large.cs", large_source());
  const Words one_thread = runtime == "mono" ? Words() : Words{"-parallel-"};
  const Recording recording =
      Recorder("run", Words{"--"} + csharp_compiler(runtime) + one_thread +
                          Words{"-t:library", "-out:" + folder / "large.dll", folder / "large.cs"})
          .finish();
  const Stacks& stacks = recording.stacks;
  INFO(runtime << recording.result.err << stacks.digest());
  const std::string compiler = runtime == "mono" ? "Mono\\.CSharp\\." : "Microsoft\\.CodeAnalysis\\.";
  const double on_workers = stacks.weight("^[^;]*clone.*" + compiler);
  CHECK(stacks.share(compiler) > 0.5);
  CHECK(stacks.weight("^[^\\[].*;" + compiler + "[^;]*\\.Main;") >= 0.97 * (stacks.weight(compiler) - on_workers));
  CHECK(recording.complete_share() >= 0.97);
  CHECK(stacks.share(unnamed_method) <= 0.03);
}

TEST_CASE("a managed target outlives any number of killed profilers") {
  const std::string runtime = each_csharp_runtime();
  CAPTURE(runtime);
  Target target(managed_target(runtime, "mix"));
  kill_profilers(target, 100, std::chrono::milliseconds(150), {"--events", "exceptions,contention"});
  wait_until("no session is left", [&] { return event_threads(target.pid()) <= 1; });
  const Recording recording = record_main_thread(target, 300);
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.warnings().empty());
  CHECK(share_of_seen(recording.stacks, under_main) >= 0.97);
  target.finish();
}

}  // namespace
}  // namespace sampler::test
