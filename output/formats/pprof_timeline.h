#pragma once

#include <optional>
#include <string>

#include "output/formats/proto_message.h"
#include "output/profile/allowance.h"
#include "output/profile/profile.h"

// The message of our own that holds a profile's timeline. docs/formats.md describes it.
namespace sampler::output {

// Its times count from the start of the timeline's extent.
std::string write_pprof_timeline(const Profile& profile);

// None if it does not fit these stacks, as when another tool has changed them. Throws Error or
// protozero::exception.
std::optional<Timeline> read_pprof_timeline(const ProtoMessage& message, const std::vector<Stack>& stacks,
                                            Allowance& allowance);

}  // namespace sampler::output
