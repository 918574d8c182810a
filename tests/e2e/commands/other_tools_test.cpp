#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"
#include "tests/support/languages.h"

namespace sampler::test {
namespace {

nlohmann::json report_of_file(const std::string& path, const Words& flags = {}) {
  return nlohmann::json::parse(output_of(Words{sampler_program(), "report", path, "--json", "--top", "0"} + flags));
}

std::map<std::string, double> self_shares_in(const std::string& path) {
  std::map<std::string, double> shares;
  const nlohmann::json report = report_of_file(path);
  for (const nlohmann::json& row : report["rows"]) shares[row["name"]] += row["self"].get<double>();
  return shares;
}

TEST_CASE("perf script text has the shares of perf report") {
  require_perf();
  const Words recording = GENERATE(Words{}, Words{"-g"}, Words{"--call-graph", "dwarf,2048", "-F", "500"});
  CAPTURE(recording);
  const Scratch folder;
  const std::string data = folder / "perf.data";
  output_of(Words{"perf", "record", "-q", "-N", "-o", data} + recording +
            Words{"--", build_target("job.c"), "200", "1500"});
  write_text(folder / "perf.txt", output_of({"perf", "script", "--no-inline", "-i", data}));
  std::map<std::string, double> ours = self_shares_in(folder / "perf.txt");
  std::map<std::string, double> theirs;
  for (const std::string& line : split(output_of({"perf", "report", "-i", data, "--stdio", "--no-children",
                                                  "--no-inline", "-g", "none", "--sort", "sym"}),
                                       '\n')) {
    double percent = 0;
    std::string name;
    if (RE2::FullMatch(line, R"(\s*([\d.]+)%\s+\[.\] ([a-zA-Z_]\S*)\s*)", &percent, &name))
      theirs[name] += percent / 100;
  }
  CHECK(theirs["checksum"] > 0.05);
  for (const auto& [name, share] : theirs) {
    CAPTURE(name);
    CHECK_NEAR(ours[name], share, 0.00011);
  }
}

TEST_CASE("a cpuprofile has the counts that Node gave") {
  const std::string runtime = GENERATE("node", "node-24");
  const Scratch folder;
  write_text(folder / "job.js",
             "function encode(list) {\n  return JSON.stringify(list).length;\n}\n"
             "const list = Array.from({ length: 1e4 }, (_, id) => ({ id }));\nfor (let round = 0; round < 400; "
             "++round) encode(list);\n");
  output_of({program_of(runtime), "--cpu-prof", "--cpu-prof-dir", folder.path(), "--cpu-prof-name",
             "job.cpuprofile", folder / "job.js"});
  const std::string path = folder / "job.cpuprofile";
  std::map<std::string, double> counts;
  double all = 0;
  const nlohmann::json written = nlohmann::json::parse(read_file(path));
  for (const nlohmann::json& node : written["nodes"]) {
    counts[node["callFrame"]["functionName"]] += node["hitCount"].get<double>();
    all += node["hitCount"].get<double>();
  }
  counts.erase("");
  CHECK(report_of_file(path)["samples"] == all);
  std::map<std::string, double> ours = self_shares_in(path);
  for (const auto& [name, count] : counts) CHECK_NEAR(ours[name] * all, count, 1e-6);
  CHECK(report_of_file(path, {"--own-code"})["rows"][0]["file"] == folder / "job.js");
}

TEST_CASE("py-spy's speedscope file leads to the line") {
  const Scratch folder;
  const std::string path = folder / "job.json";
  // It may fail to collect its child after it has written the file.
  run({downloaded("py-spy/bin/py-spy"), "record", "-f", "speedscope", "--full-filenames", "-o", path, "--",
       program_of("python-3.11"), source_path("targets/library_job.py"), "200", "4000"});
  const nlohmann::json written = nlohmann::json::parse(read_file(path));
  const nlohmann::json& samples = written["profiles"][0]["samples"];
  CHECK(report_of_file(path)["samples"] ==
        std::count_if(samples.begin(), samples.end(), [](const auto& stack) { return !stack.empty(); }));
  CHECK(report_of_file(path, {"--own-code"})["rows"][0]["name"] == "count_words");
  CHECK_HAS(output_of({sampler_program(), "report", path, "--source", "count_words"}),
            ">    17      return len(textwrap.wrap(");
}

TEST_CASE("Go inlines the calls that our profile calls hot") {
  const std::string go = downloaded("go-1.26/bin/go");
  const Scratch folder;
  const std::string source = source_path("targets/go/checkout.go");
  output_of({sampler_program(), "run", "-q", "-o", folder / "default.pgo", "--",
             build("targets/go/checkout.go", {go, "build"})});
  const auto decisions = [&](const Words& flags) {
    const Result result = run(Words{go, "build", "-gcflags=-m", "-o", folder / "checkout"} + flags + Words{source});
    INFO(result.err);
    REQUIRE(result.status == 0);
    return result.err;
  };
  CHECK(decisions({}).find("inlining call to tax") == std::string::npos);
  const std::string guided = decisions({"-pgo", folder / "default.pgo"});
  CHECK_HAS(guided, "inlining call to tax");
  CHECK_HAS(guided, "inlining call to price[go.shape.uint64]");
}

}  // namespace
}  // namespace sampler::test
