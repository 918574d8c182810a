#pragma once

#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {

// A pattern for functions that call one another directly, whatever their classes.
std::string calls(const Words& functions);

// Copies a program or library, and changes one letter of `name` in the copy: the last, or one before it.
void write_disguised(const std::string& path, const std::string& name, const std::string& copy,
                     std::size_t letters_after = 0);

// Node 24's middle compiler does not say which functions it has inlined. Only its last one inlines `Math.imul`.
void wait_for_last_compiler(const Child& target);

// The main thread of a workload, whose stacks are checked to reach its entry point.
Recording record_shop(const std::string& runtime, const std::string& mode, std::uint64_t samples,
                      const Words& runtime_flags = {});

}  // namespace sampler::test
