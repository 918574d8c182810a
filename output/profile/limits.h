#pragma once

#include <cstddef>

#include "output/profile/profile.h"

// What any file may hold, however large it is. A small one is also held to its `Allowance`.
namespace sampler::output::limit {

constexpr std::size_t file_bytes = std::size_t{2} << 30;  // unpacked, too
constexpr std::size_t stacks = 20'000'000;
constexpr std::size_t frames = 1'000'000'000;  // in all stacks together, inlined calls included
constexpr std::size_t parts = 20'000'000;      // names, functions, locations and mappings, each
constexpr std::size_t slices = 2 * stacks;     // of the timeline

// Each of these throws Error.
void check(std::size_t count, std::size_t most, std::string_view what);
// Of text that is about to be made. A name is stored once, and may be written many times.
void check_output(std::size_t bytes);
Weight sum(Weight first, Weight second);
Weight product(Weight first, Weight second);

}  // namespace sampler::output::limit
