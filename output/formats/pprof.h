#pragma once

#include <string>
#include <string_view>

#include "output/profile/allowance.h"
#include "output/profile/profile.h"

// The stored form: gzipped profile.proto. It loses nothing.
namespace sampler::output {

std::string write_pprof(const Profile& profile);

// Whether these unpacked bytes are pprof, or the start of it.
bool is_pprof(std::string_view bytes);

// Ours or another tool's, gzipped or not. Throws Error.
Profile read_pprof(std::string_view file);
// Of another tool's file only one measure is read: that one, or its default.
Profile read_unpacked_pprof(std::string_view bytes, Allowance allowance, std::string_view measure = {});

// As `gunzip`, but it refuses a file that is past its allowance before that takes any memory.
std::string gunzip_profile(std::string_view file);

}  // namespace sampler::output
