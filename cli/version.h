#pragma once

namespace sampler::cli {

// "0.1.0 (commit 1a2b3c4d5e6f)". The build writes it, so that a commit compiles nothing else again.
extern const char* const version;

}  // namespace sampler::cli
