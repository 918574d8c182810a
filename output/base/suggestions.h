#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sampler::output {

// The choice that was most likely meant: a slip of a letter or two away, or one that starts so.
std::optional<std::string> nearest_choice(std::string_view typed, const std::vector<std::string>& choices);

}  // namespace sampler::output
