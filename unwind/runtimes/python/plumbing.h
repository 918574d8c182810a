#pragma once

#include <string_view>

namespace sampler::unwind::python {

// Whether a function of the interpreter only passes a call on, or runs bytecode.
bool is_plumbing(std::string_view function);

// Whether it runs one kind of instruction, as each has a function of its own in a tail-call build.
bool is_instruction(std::string_view function);

// Whether all that runs under a function of the interpreter is the work of its cyclic collector.
bool is_collector(std::string_view function);

}  // namespace sampler::unwind::python
