#pragma once

#include <string>
#include <string_view>

#include "output/profile/allowance.h"
#include "output/profile/profile.h"
#include "output/query/grouping.h"

// `root;caller;leaf COUNT`, one stack a line.
namespace sampler::output {

// Sorted. A count is the weight divided by the period, rounded; fractions that were read as such are kept.
std::string write_folded(const Profile& profile, const TextOptions& options);

// Throws Error, which names the line; ForeignFile if not even the first is a stack.
Profile read_folded(std::string_view text, const Allowance& allowance);
inline Profile read_folded(std::string_view file) { return read_folded(file, Allowance(file.size())); }

}  // namespace sampler::output
