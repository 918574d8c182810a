#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "output/profile/profile.h"
#include "output/query/pattern.h"

namespace sampler::output {

// Where a frame's code comes from, as far as that frame alone tells.
struct Provenance {
  enum class Kind : std::uint8_t {
    own,
    shared_library,  // outside the system's folders
    system_library,
    package,    // installed by a package manager, or copied into the project
    framework,  // a package that is known to serve other programs
    standard,   // a part of the language's library that may be run as a program, or a script that starts one
    platform,   // the kernel, a runtime, the core of a language's library, or no code at all
  };

  Kind kind = Kind::own;
  std::string_view package;  // refers to the profile; empty unless it is a package, a framework or standard
};

Provenance provenance_of(const Profile& profile, const Location& location, const Function& function);

// Whether its file, module, assembly or package matches. What a module has inlined from libraries is not its own.
bool is_claimed(const Profile& profile, const Location& location, const Function& function,
                const std::vector<Pattern>& patterns);

// For one frame alone, which must have a name. `OwnCode` knows better, but needs a profile with weights.
bool is_own_code(const Profile& profile, const Location& location, const Function& function);

}  // namespace sampler::output
