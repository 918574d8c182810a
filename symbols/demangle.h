#pragma once

#include <string>
#include <string_view>

namespace sampler::symbols {

// A linker's name as people write it: demangled (C++, Rust), without parameters, and without the suffixes by which
// a compiler tells its copies and pieces of one function apart.
std::string display_name(std::string_view system_name);

}  // namespace sampler::symbols
