#pragma once

#include <string>
#include <string_view>

namespace sampler::output {

// Valid UTF-8 that no terminal acts on: control and direction characters become escapes such as `\x1b`, and
// bytes that are not UTF-8 become U+FFFD. Text that is printable already comes back unchanged.
std::string printable(std::string_view text);

// The following take printable text.

std::size_t character_count(std::string_view text);

// At most `most` characters, of which the last three are "..." if any are left out.
std::string shortened(std::string_view text, std::size_t most);

// In quotes, and safe inside a <script> element.
std::string json_string(std::string_view text);

// For the text or an attribute of an HTML or XML element.
std::string xml_text(std::string_view text);

}  // namespace sampler::output
