#include "output/profile/spike_record.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace sampler::output {

void to_json(nlohmann::ordered_json& json, const SpikeRecord& spike) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nullptr : nlohmann::ordered_json(text);
  };
  json = {{"start_s", spike.start_s},
          {"duration_s", spike.duration_s},
          {"thread", spike.thread},
          {"name", spike.name},
          {"kind", spike.kind},
          {"pid", spike.pid},
          {"tid", spike.tid},
          {"threads", spike.threads},
          {"excess_s", spike.excess_s},
          {"wait", or_null(spike.wait)},
          {"caller", or_null(spike.caller)},
          {"stack", spike.stack}};
}

std::string threads_of(const SpikeRecord& spike) {
  return fmt::format("{} ({}){}", spike.thread, spike.tid,
                     spike.threads > 1 ? fmt::format(" +{}", spike.threads - 1) : "");
}

std::string circumstances_of(const SpikeRecord& spike) {
  std::string text = spike.caller.empty() ? "" : "called by " + spike.caller;
  if (spike.wait.empty() || spike.wait == spike.name) return text;
  return text + (text.empty() ? "" : ", ") + spike.wait.substr(1, spike.wait.size() - 2);
}

}  // namespace sampler::output
