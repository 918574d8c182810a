#pragma once

#include <cstddef>

#include "output/profile.h"

// What a file may hold. A small file can stand for far more than fits in memory.
namespace sampler::output::limit {

constexpr std::size_t file_bytes = std::size_t{2} << 30;  // unpacked, too
constexpr std::size_t stacks = 20'000'000;
constexpr std::size_t frames = 1'000'000'000;  // in all stacks together, inlined calls included
constexpr std::size_t parts = 20'000'000;      // names, functions, locations and mappings, each

// Each of these throws Error.
void check(std::size_t count, std::size_t most, std::string_view what);
Weight sum(Weight first, Weight second);
Weight product(Weight first, Weight second);

}  // namespace sampler::output::limit
