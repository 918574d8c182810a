#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/e2e/recording.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

nlohmann::json report(const Words& arguments) {
  return nlohmann::json::parse(output_of(Words{sampler_program(), "report", "--json"} + arguments));
}

TEST_CASE("the reading commands take a trace and one in a zip archive") {
  require_program("zip", "zip");
  const Scratch folder;
  write_text(folder / "a.etl", small_trace().etl(true));
  write_text(folder / "log.txt", "PerfView adds a log");
  output_of({"zip", "-qj", folder / "a.etl.zip", folder / "log.txt", folder / "a.etl"});
  for (const std::string& path : {folder / "a.etl", folder / "a.etl.zip"}) {
    CHECK(report({path}).at("samples") == 4);
    CHECK(report({path, "--pid", "8"}).at("samples") == 3);
    CHECK(sampler({"convert", path, "--pid", "16", "-o", "-"}).out == "ntdll.dll+0x30;tool.exe+0x40 1\n");
  }
  CHECK(sampler({"diff", folder / "a.etl", folder / "a.etl.zip"}).status == 0);

  write_text(folder / "cut.etl.zip", read_file(folder / "a.etl.zip").substr(0, 200));
  const Result cut = sampler({"report", folder / "cut.etl.zip"});
  CHECK(cut.status == 3);
  CHECK_HAS(cut.err, "cut.etl.zip': the zip archive is cut short or damaged");
}

TEST_CASE("PerfView's own test traces give their published counts") {
  const char* folder = std::getenv("SAMPLER_TRACES");
  if (folder == nullptr) leave_out("the traces that docs/windows.md names, in the folder SAMPLER_TRACES");
  const std::string packed = folder + std::string("/net.4.5.2.x64.etl.zip");
  CHECK(report({packed}).at("samples") == 6320);
  CHECK(report({folder + std::string("/net.4.5.x86-2016.etl.zip")}).at("samples") == 4664);
  CHECK(report({packed, "--pid", "3676"}).at("samples") == 5129);
  const Stacks stacks(sampler({"convert", packed, "--pid", "3676", "-o", "-"}).out);
  CHECK(stacks.weight("^ntdll") >= 5009);
  CHECK(stacks.share(";Test.Program.Main;System.DateTime.get_Now") > 0.9);

  const auto timeline = report({packed, "--pid", "3676", "--timeline"});
  const std::vector<double> running = timeline.at("running");
  CHECK_NEAR(std::accumulate(running.begin(), running.end(), 0.0) * timeline.at("column_s").get<double>(), 5.129,
             0.1);
  CHECK(std::ranges::max(running) < 1.3);

  // Most of the other kernel samples were taken in interrupts, which ask for no user stack.
  const auto with_user_stack = [](const std::string& path) {
    return Stacks(sampler({"convert", path, "--by", "kind", "-o", "-"}).out).weight(";kernel$");
  };
  CHECK(with_user_stack(packed) == 472);
  CHECK(with_user_stack(folder + std::string("/net.4.5.x86-2016.etl.zip")) == 1269);
}

}  // namespace
}  // namespace sampler::test
