#pragma once

#include <nlohmann/json_fwd.hpp>

#include "output/imports/imported_profile.h"

// Each throws Error, or the JSON library's exception for a member that is missing or of another type.
namespace sampler::output {

// V8's, as `node --cpu-prof` and Chrome write it.
Profile read_cpuprofile(const nlohmann::json& file, ImportedProfile& profile);

Profile read_speedscope(const nlohmann::json& file, ImportedProfile& profile);

// A number from 0 to 2^53. `what` names it in the error.
double amount_in(const nlohmann::json& number, std::string_view what);

[[noreturn]] void refuse_json(const std::string& fault);

// Throws unless it is a list.
const nlohmann::json& list_in(const nlohmann::json& object, const char* key);

}  // namespace sampler::output
