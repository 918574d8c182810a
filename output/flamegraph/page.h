#pragma once

#include <string_view>

namespace sampler::output {

// page.html with its style and scripts inside, as embed.cmake puts it together.
std::string_view page_template();

}  // namespace sampler::output
