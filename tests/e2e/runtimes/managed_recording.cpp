#include "tests/e2e/runtimes/managed_recording.h"

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"

namespace sampler::test {

std::map<std::string, double> shares_by(const Recording& recording, const std::string& key) {
  const Scratch folder;
  write_text(folder / "stored.pb.gz", output::write_pprof(recording.profile));
  const auto report = nlohmann::json::parse(
      output_of({sampler_program(), "report", folder / "stored.pb.gz", "--by", key, "--top", "1000", "--json"}));
  std::map<std::string, double> shares;
  for (const auto& row : report.at("rows")) shares[row.at("name")] = row.at("self");
  return shares;
}

int event_threads(const std::string& pid) {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid + "/task"))
    count += read_file(task.path() / "comm") == ".NET EventPipe\n" ? 1 : 0;
  return count;
}

}  // namespace sampler::test
