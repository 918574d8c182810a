#pragma once

#include <functional>
#include <string_view>

#include "output/profile/allowance.h"
#include "output/profile/profile.h"

// Readers of what other tools write. Each throws Error.
namespace sampler::output {

using Warn = std::function<void(std::string_view)>;

bool is_perf_script(std::string_view text);
// Of the event that `measure` names, or else of the first. Each sample weighs its period, as in `perf report`.
Profile read_perf_script(std::string_view text, const Allowance& allowance, std::string_view measure,
                         const Warn& warn);

// Whether it starts as a JSON object does.
bool is_json(std::string_view text);
// A .cpuprofile or speedscope's format. Throws ForeignFile for any other JSON.
Profile read_json_profile(std::string_view text, Allowance allowance);

}  // namespace sampler::output
