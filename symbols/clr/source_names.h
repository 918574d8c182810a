#pragma once

#include <string>
#include <string_view>

// C# compilers make a type or a method of each async method, iterator, lambda and local function. These undo that.
namespace sampler::symbols {

// Types are spelled as the runtime does, without their arguments.
struct SourceName {
  std::string type;               // that the programmer wrote
  std::string member;             // may be empty
  bool hides_parameters = false;  // a generated type had some of its own
};

// "Shop+<Quote>d__9" and "MoveNext" become "Shop" and "Quote". With no method, the member is "Quote.{state
// machine}".
SourceName source_name(std::string_view type, std::string_view method);

}  // namespace sampler::symbols
