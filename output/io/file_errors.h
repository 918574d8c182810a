#pragma once

#include <string>

// Each throws Error, for a value of `errno`.
namespace sampler::output {

[[noreturn]] void fail_to_write(const std::string& path, int error_number, int remedy_as_for);
[[noreturn]] void fail_to_read(const std::string& path, int error_number, std::size_t most_megabytes);

}  // namespace sampler::output
