#pragma once

#include <string>
#include <string_view>

// A file is written whole or not at all. A device, a pipe and the path "-", which is stdout, are written directly.
// Each of these throws Error.
namespace sampler::output {

constexpr std::string_view standard_output = "-";

// Up to 2 GB. "-" is stdin.
std::string read_file(const std::string& path);

// Tries all that writing `path` will need, and leaves nothing behind.
void check_writable(const std::string& path);

// Replaces a file that is there, keeping its permissions. A link is followed.
void write_file(const std::string& path, std::string_view contents);

// False, with nothing written, if the name is taken.
bool write_new_file(const std::string& path, std::string_view contents);

}  // namespace sampler::output
