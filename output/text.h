#pragma once

#include <string>
#include <string_view>

namespace sampler::output {

// Valid UTF-8 that no terminal acts on: control and direction characters become escapes such as `\x1b`, and
// bytes that are not UTF-8 become U+FFFD. Text that is printable already comes back unchanged.
std::string printable(std::string_view text);

}  // namespace sampler::output
