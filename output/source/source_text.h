#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "output/source/listing.h"
#include "output/source/source_finder.h"

namespace sampler::output {

// The source of a listing, and how far it can be trusted.
struct SourceText {
  enum class State : std::uint8_t {
    found,
    modified,  // later than the build or the recording, so lines may have moved
    changed,   // it cannot be what ran, and is not shown
    missing,
    no_lines,  // the profile has none
  };

  State state = State::found;
  std::string path;                            // of the file that was read
  std::string remark;                          // says what is wrong, unless it is `found`
  std::map<std::uint32_t, std::string> lines;  // printable, and without the blank ones
};

SourceText read_source(const Profile& profile, const Listing& listing, SourceFinder& finder);

}  // namespace sampler::output
