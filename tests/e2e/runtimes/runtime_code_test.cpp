// .NET's own code, which has no symbols, and .NET without its socket.
#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"
#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

const Words socket_off = {"env", "DOTNET_EnableDiagnostics=0"};

void check_no_offset_at_top(const Recording& recording) {
  const Scratch folder;
  write_text(folder / "stored.pb.gz", output::write_pprof(recording.profile));
  const std::string table = output_of({sampler_program(), "report", folder / "stored.pb.gz"});
  INFO(table);
  CHECK(table.find("+0x") == std::string::npos);
  CHECK(recording.complete_share() >= 0.99);
}

TEST_CASE("the runtime's work is known from its code alone") {
  const std::string runtime = each_dotnet();
  const auto [mode, activity] =
      GENERATE(std::pair("collect-forever", "gc"), std::pair("throw-forever", "exceptions"),
               std::pair("orders", "allocation"));
  const Recording recording = record_main_thread(Target(socket_off + managed_target(runtime, mode)), 250);
  INFO(runtime << mode << recording.stacks.digest());
  CHECK(shares_by(recording, "activity")[activity] > (std::string(mode) == "orders" ? 0.4 : 0.85));
  CHECK(shares_by(recording, "function")[std::string("[runtime: ") + activity + "]"] > 0.1);
  CHECK(recording.stacks.weight("libcoreclr.so\\+0x") == 0);
  // They are still there for `symbolize`.
  const auto is_offset_in_runtime = [&](const output::Location& location) {
    return recording.profile.functions[location.lines.back().function].name.starts_with("[runtime") &&
           location.address != 0;
  };
  CHECK(std::ranges::count_if(recording.profile.locations, is_offset_in_runtime) > 10);
}

TEST_CASE("a wait for a monitor is the runtime's work and a wait for a timer is not") {
  const Target target(socket_off + managed_target(each_dotnet(), "deadlock"));
  // It is ready while its threads may still be at their barrier.
  wait_until("both wait for the locks", [&] {
    return run({sampler_program(), "dump", target.pid()}).out.find("Deadlock:") != std::string::npos;
  });
  const Recording recording = record(target, {"--mode", "wall", "-d", "0.3"});
  INFO(recording.stacks.digest());
  CHECK(shares_by(recording, "activity", {"--focus", "Shop.Locks.Transfer"})["monitors"] > 0.99);
  CHECK(shares_by(recording, "activity", {"--focus", "Shop.Program.Main"})["none"] > 0.95);
}

TEST_CASE("a program's start is loading and compiling", "[auto]") {
  const Words program = managed_target(each_dotnet(), "nothing");
  // With precompiled code it lasts 50 ms, of which the JIT may have only 1.
  const auto [setting, activity] =
      GENERATE(std::pair("DOTNET_ReadyToRun=1", "loading"), std::pair("DOTNET_ReadyToRun=0", "jit"));
  // With a limit on the overhead, one slow stop could stand for a fifth of that.
  const Words flags = {"--rate", "200us", "--max-overhead", "100%", "--events", "none", "--", "env", setting};
  const Recording recording = Recorder("run", flags + program).finish();
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(shares_by(recording, "activity")[activity] > 0.15);
  CHECK(recording.stacks.weight("lib(coreclr|clrjit|host[a-z]*).so\\+0x") == 0);
}

TEST_CASE("a program that merely exits is not called stuck") {
  const Words command = managed_target(each_dotnet(), "nothing");
  for (const char* events : {"gc", "gc", "none", "gc,alloc,exceptions,contention"}) {
    const Result result = Recorder("run", Words{"--events", events, "--"} + command).finish().result;
    INFO(result.err);
    CHECK(result.err.find("diagnostics socket") == std::string::npos);
  }
}

TEST_CASE("a process that does nothing but collect has its names and its share") {
  const std::string runtime = each_dotnet();
  const Target target(managed_target(runtime, "collect-forever"));
  const Recording recording = record_main_thread(target, 300);
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(shares_by(recording, "activity")["gc"] > 0.9);
  CHECK(share_of_seen(recording.stacks, "Shop.Sites.CollectForever;Shop.Program.Repeat;") > 0.99);
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "Shop.Sites.CollectForever (");
}

TEST_CASE("a service under load has no offset among its top rows", "[auto]") {
  require_program("wrk", "wrk");
  const Scratch scratch;
  const Target server(web_target(GENERATE("8", "10"), "serve", scratch) + Words{scratch / "address"});
  const Child load({"wrk", "-t1", "-c8", "-d600", read_file(scratch / "address")});
  server.wait_for_work(1);
  const Recording recording = record_samples(server, 3000, {"--events", "gc,alloc"});
  INFO(recording.result.err);
  check_no_offset_at_top(recording);
  CHECK(recording.stacks.share(";Shop.Web.ListOrders;") > 0.01);
  CHECK(stacks_of(recording, {"--measure", "alloc"}).share(";Shop.Web.ListOrders") > 0.3);
}

TEST_CASE("Roslyn has no offset among its top rows", "[auto]") {
  const Scratch folder;
  const Words compile = csharp_compiler(GENERATE("dotnet-8", "dotnet-10")) +
                        Words{"-unsafe", "-out:" + folder / "shop.dll", source_path("targets/managed/*.cs")};
  const Recording recording = Recorder("run", Words{"--"} + compile).finish();
  INFO(recording.result.err);
  check_no_offset_at_top(recording);
  CHECK(recording.stacks.share("Microsoft.CodeAnalysis") > 0.3);
}

}  // namespace
}  // namespace sampler::test
