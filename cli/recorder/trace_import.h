#pragma once

#include <optional>
#include <string_view>

#include "output/input.h"

namespace sampler::cli {

// The samples of an `.etl` file, or of one in a zip archive. None for any other file. Throws output::Error.
std::optional<output::Profile> import_trace(std::string_view bytes, const output::Warn& warn);

}  // namespace sampler::cli
