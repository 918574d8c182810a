#include "output/formats/speedscope.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/base/text.h"
#include "output/profile/threads.h"

namespace sampler::output {
namespace {

std::string frames_of(const Profile& profile, const Grouping& grouping) {
  std::unordered_map<std::string_view, const Function*> sources;
  for (const Function& function : profile.functions) {
    if (!function.file.empty()) sources.try_emplace(function.name, &function);
  }
  std::vector<std::string> frames;
  for (const std::string& name : grouping.names()) {
    std::string place;
    if (const auto found = sources.find(name); found != sources.end()) {
      place = R"(,"file":)" + json_string(found->second->file);
      if (found->second->start_line != 0) place += fmt::format(R"(,"line":{})", found->second->start_line);
    }
    frames.push_back(fmt::format(R"({{"name":{}{}}})", json_string(name), place));
  }
  return fmt::format("{}", fmt::join(frames, ","));
}

}  // namespace

// Written as it goes, since a document in memory would take many times the profile's size.
std::string write_speedscope(const Profile& profile, const TextOptions& options) {
  const Grouping grouping(profile, options);
  const Threads threads(profile);
  const Measure& measure = profile.measure;
  const double scale = measure.unit == unit::millionths ? one_count : 1;
  std::vector<std::string> samples(threads.all().size());
  std::vector<std::vector<double>> weights(threads.all().size());
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    const Index thread = threads.of(stack);
    grouping.path_of(stack, path);
    samples[thread] +=
        fmt::format("{}[{}]", samples[thread].empty() ? "" : ",", fmt::join(path.rbegin(), path.rend(), ","));
    weights[thread].push_back(static_cast<double>(stack.weight) / scale);
  }

  std::string json = fmt::format(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"sampler","name":"sampler",)"
      R"("activeProfileIndex":0,"shared":{{"frames":[{}]}},"profiles":[)",
      frames_of(profile, grouping));
  for (std::size_t index = 0; index < threads.all().size(); ++index) {
    const Threads::Thread& thread = threads.all()[index];
    json += fmt::format(
        R"({}{{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[{}],"weights":[{}]}})",
        index > 0 ? "," : "", json_string(thread.title),
        measure.is_time() || measure.unit == unit::bytes ? measure.unit : "none",
        static_cast<double>(thread.weight) / scale, std::exchange(samples[index], {}),
        fmt::join(weights[index], ","));
  }
  return json + "]}\n";
}

}  // namespace sampler::output
