#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "symbols/address_space.h"

namespace sampler::unwind::go {

// Where some functions of Go's runtime lie in a process. A range is empty if its function was not found.
struct RuntimeCode {
  symbols::AddressRange systemstack;
  symbols::AddressRange asmcgocall;
  symbols::AddressRange cgocallback;
  symbols::AddressRange goexit;
  std::optional<std::uint64_t> saved_goroutine;  // see `saved_goroutine_offset`
  std::vector<symbols::AddressRange> collector;  // all of its work is done below one of these; in order

  static RuntimeCode find(const symbols::MappedCode& code);
};

// With its name and its addresses in the process. It passes a few other functions too.
void for_each_runtime_function(const symbols::MappedCode& code,
                               const std::function<void(std::string_view, symbols::AddressRange)>& use);

// "go1.22.3". Empty before 1.18, which keeps it elsewhere.
std::string version_of(const symbols::Module& module);

}  // namespace sampler::unwind::go
