#pragma once

#include <string>
#include <string_view>

#include "output/base/error.h"
#include "output/profile/limits.h"

// A file is written whole or not at all. A device, a pipe and the path "-", which is stdout, are written directly.
// Each of these throws Error.
namespace sampler::output {

constexpr std::string_view standard_output = "-";

// Whether writing to it again adds to what was written before.
bool is_stream(const std::string& path);

// "-" is stdin.
std::string read_file(const std::string& path, std::size_t most_megabytes = limit::file_bytes >> 20);

// The error's cause, with the file that it is about.
std::string in_file(const std::string& path, const Error& error);

// Tries all that writing `path` will need, and leaves nothing behind.
void check_writable(const std::string& path);

// Replaces a file that is there, keeping its permissions. A link is followed.
void write_file(const std::string& path, std::string_view contents);

// Never fails.
void write_to_stderr(std::string_view text);

// False, with nothing written, if the name is taken.
bool write_new_file(const std::string& path, std::string_view contents);

}  // namespace sampler::output
