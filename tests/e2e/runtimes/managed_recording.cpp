#include "tests/e2e/runtimes/managed_recording.h"

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"

namespace sampler::test {

std::map<std::string, double> shares_by(const Recording& recording, const std::string& key, const Words& flags) {
  const Scratch folder;
  write_text(folder / "stored.pb.gz", output::write_pprof(recording.profile));
  return shares_in_file(folder / "stored.pb.gz", key, flags);
}

std::map<std::string, double> shares_in_file(const std::string& path, const std::string& key, const Words& flags) {
  const auto report = nlohmann::json::parse(
      output_of(Words{sampler_program(), "report", path, "--by", key, "--top", "1000", "--json"} + flags));
  std::map<std::string, double> shares;
  for (const auto& row : report.at("rows")) shares[row.at("name")] = row.at("self");
  return shares;
}

Stacks stacks_of(const Recording& recording, const Words& flags) {
  const Scratch folder;
  write_text(folder / "stored.pb.gz", output::write_pprof(recording.profile));
  output_of(Words{sampler_program(), "convert", folder / "stored.pb.gz", "-o", folder / "out.folded"} + flags);
  return Stacks(read_file(folder / "out.folded"));
}

std::string line_that_says(const std::string& words, const std::string& file) {
  const std::string source = read_file(source_path("targets/managed/" + file));
  return file + ":" + std::to_string(std::ranges::count(source.substr(0, source.find(words)), '\n') + 1);
}

double share_at(const Recording& recording, const std::string& place, const Words& flags) {
  double share = 0;
  for (const auto& [row, self] : shares_by(recording, "line", flags))
    share += row.ends_with(place + ")") ? self : 0;
  return share;
}

int event_threads(const std::string& pid) {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid + "/task"))
    count += read_file(task.path() / "comm") == ".NET EventPipe\n" ? 1 : 0;
  return count;
}

}  // namespace sampler::test
