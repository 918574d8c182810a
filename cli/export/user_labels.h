#pragma once

#include <map>
#include <string>

#include "output/profile/profile.h"

// The labels of --label.
namespace sampler::cli {

using UserLabels = std::map<std::string, std::string>;

// Adds "KEY=VALUE". Throws UsageError.
void parse_label(const std::string& text, UserLabels& labels);

void label_samples(output::Profile& profile, const UserLabels& labels);

// As one JSON object.
std::string labels_json(const UserLabels& labels);

}  // namespace sampler::cli
