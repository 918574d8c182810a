#pragma once

#include <string>
#include <string_view>

#include "symbols/source_frame.h"

namespace sampler::symbols {

// "List`1+Line[System.Int32]" becomes "List.Line<int>". With no arguments, "Map`2" becomes "Map<,>".
std::string display_type(std::string_view runtime_spelling);

// "System.Int32" for "int". Any other name comes back unchanged.
std::string_view type_of_keyword(std::string_view word);

// Gives `source` its two names, and `origin` its class and kind.
void name_method(std::string_view type, std::string_view method, SourceFrame& source, Origin& origin);

}  // namespace sampler::symbols
