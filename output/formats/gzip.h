#pragma once

#include <string>
#include <string_view>

namespace sampler::output {

std::string gzip(std::string_view bytes);

bool is_gzip(std::string_view bytes);

// Throws Error if it is damaged, or unpacks to more than 2 GB.
std::string gunzip(std::string_view bytes);

}  // namespace sampler::output
