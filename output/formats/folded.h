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

// Throws Error, which names the line; ForeignFile if not even the first is a stack. If `side` is one of
// `differential_sides`, each line has two counts, and that one is read.
Profile read_folded(std::string_view text, const Allowance& allowance, std::string_view side = {});
inline Profile read_folded(std::string_view file) { return read_folded(file, Allowance(file.size())); }

// Whether the first stack has two counts.
bool starts_as_differential(std::string_view text);

}  // namespace sampler::output
