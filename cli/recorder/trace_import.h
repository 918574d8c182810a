#pragma once

#include <optional>
#include <string_view>

#include "output/input.h"

namespace sampler::cli {

// The samples of a `.nettrace` or `.etl` file, or of an `.etl` file in a zip archive. None for any other file.
// Throws output::Error.
std::optional<output::Profile> import_trace(std::string_view bytes, const output::Warn& warn);

}  // namespace sampler::cli
