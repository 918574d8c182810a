#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/imports/imports.h"
#include "output/profile/profile.h"

namespace sampler::output {

// Of any format that needs no `Import`, gzipped or not, whichever the bytes are. Of another tool's file, only
// `measure` is read, or else its default. Throws Error or ForeignFile.
Profile parse_profile(std::string_view bytes, std::string_view measure = {}, const Warn& warn = {});

// The base and the new side of a differential folded file. None if it is no such file, or cannot be opened.
std::optional<std::array<Profile, 2>> read_differential(const std::string& path);

using TakeProfile = std::function<void(Profile)>;
// Reads a kind of file that needs more than this library has. None for any other kind.
using Import = std::function<std::optional<Profile>(std::string_view bytes, const Warn& warn)>;

// Reads a file, "-" for stdin, or each profile in a folder. A recording that is there in both formats is read once,
// JSON and `perf script` text are read only if there is nothing else, and files that are no profiles are skipped
// with a warning. Throws Error, which names the file, also for one that `take` throws.
void for_each_profile(const std::string& path, const TakeProfile& take, const Warn& warn, const Import& import = {},
                      std::string_view measure = {});

// All of them as one. `prepare` may change each before that.
Profile read_merged(const std::vector<std::string>& paths, const Warn& warn, const Import& import = {},
                    const std::function<void(Profile&)>& prepare = {}, std::string_view measure = {});

}  // namespace sampler::output
