#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sampler::output {

std::string gzip(std::string_view bytes);

bool is_gzip(std::string_view bytes);

constexpr std::size_t gzip_end_size = 4U << 20;

// Given the unpacked size and at least that much of the end, before a large file gets its memory. It refuses by
// throwing.
using ApproveSize = std::function<void(std::size_t size, std::string_view end)>;

// Throws Error if it is damaged, or unpacks to more than 2 GB.
std::string gunzip(std::string_view bytes, const ApproveSize& approve = {});

}  // namespace sampler::output
