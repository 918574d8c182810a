// Our files in Mozilla's own reader, which is Firefox Profiler without its windows.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

Words mozilla_reader() {
  const std::string script = source_path("node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js");
  if (!std::filesystem::exists(script)) skip("the packages in tests/package.json", "`./dev setup --all`");
  return {downloaded("node-24/bin/node"), script};
}

// Its `load` would detach the daemon, and give it only half a second to start.
class MozillaSession {
 public:
  MozillaSession(const Words& reader, const std::string& file)
      : reader_(Words{"env", "PROFILER_CLI_SESSION_DIR=" + folder_.path().string()} + reader),
        daemon_(reader_ + Words{"--daemon", file, "--session", "test"}) {
    wait_until("the daemon listens", [&] { return std::filesystem::exists(folder_ / "test.json"); });
    wait_until("the profile is loaded", [&] {
      const Result result = run(reader_ + Words{"status", "--session", "test"});
      INFO(result.err);
      REQUIRE(result.err.find("load failed") == std::string::npos);
      return result.status == 0;
    });
  }

  nlohmann::json ask(const Words& question) const {
    return nlohmann::json::parse(output_of(reader_ + question + Words{"--session", "test", "--json"}));
  }

 private:
  Scratch folder_;
  Words reader_;
  Child daemon_;
};

// Row for row, since functions may share a name.
void check_same_shares(const nlohmann::json& theirs, const std::string& stored) {
  const auto ours = nlohmann::json::parse(output_of({sampler_program(), "report", stored, "--json", "--top", "0"}));
  std::multimap<std::string, std::pair<double, double>> left;
  for (const auto& row : ours.at("rows"))
    left.emplace(row.at("name"), std::pair<double, double>(row.at("self"), row.at("total")));
  for (const auto& function : theirs.at("functions")) {
    const auto has_its_shares = [&](const auto& row) {
      return std::abs(100 * row.second.first - function.at("selfPercentage").get<double>()) < 1e-7 &&
             std::abs(100 * row.second.second - function.at("totalPercentage").get<double>()) < 1e-7;
    };
    const auto [first, last] = left.equal_range(function.at("name").get<std::string>());
    const auto match = std::find_if(first, last, has_its_shares);
    INFO(function.dump() << " in " << ours.dump());
    REQUIRE(match != last);
    left.erase(match);
  }
  CHECK(left.empty());
}

std::string export_to_firefox(const Scratch& folder, const Recording& recording) {
  write_text(folder / "real.pb.gz", output::write_pprof(recording.profile));
  output_of({sampler_program(), "convert", folder / "real.pb.gz", "-o", folder / "real.firefox.json"});
  return folder / "real.firefox.json";
}

TEST_CASE("Mozilla's reader finds our hot function, and our shares") {
  const Words reader = mozilla_reader();
  const Scratch folder;
  const Recording recording = record_samples(Target({build_target("split.c")}), 300);
  const MozillaSession session(reader, export_to_firefox(folder, recording));
  const nlohmann::json functions = session.ask({"thread", "functions"});
  CHECK(functions.at("functions").at(0).at("name") == "parse");
  check_same_shares(functions, folder / "real.pb.gz");
}

TEST_CASE("Mozilla's reader has our threads, and our shares of their waits") {
  const Words reader = mozilla_reader();
  const Scratch folder;
  const Recording recording = record_samples(Target({build_target("crew.c"), "waiters"}), 300, {"--mode", "wall"});
  const MozillaSession session(reader, export_to_firefox(folder, recording));
  const nlohmann::json list = session.ask({"thread", "list"});
  std::set<std::string> names;
  for (const auto& thread : list.at("threads")) names.insert(thread.at("name").get<std::string>());
  CHECK(names.size() == 5);
  CHECK(names.contains("on-lock"));
  check_same_shares(session.ask({"thread", "functions", "--thread", "t-0,t-1,t-2,t-3,t-4"}), folder / "real.pb.gz");
}

TEST_CASE("a profile without times is refused in the firefox format") {
  const Scratch folder;
  write_text(folder / "a.folded", "main;parse 60\n");
  const Result result = sampler({"convert", "a.folded", "-o", "a.firefox.json"}, {folder.path()});
  CHECK(result.status == 3);
  CHECK_HAS(result.err, "no times for its samples, which the firefox format needs");
  CHECK(folder.names() == Words{"a.folded"});
}

}  // namespace
}  // namespace sampler::test
