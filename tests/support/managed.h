#pragma once

#include "tests/support/toolchain.h"

// A runtime is "dotnet-8", "dotnet-10", "mono" or "mono-boehm". Each of these skips the test if it is missing.
namespace sampler::test {

// The folder with the `dotnet` program.
std::string dotnet_root(const std::string& runtime);

// The runtime's C# compiler, with what it needs to find the class library.
Words csharp_compiler(const std::string& runtime);

// Builds tests/targets/managed, unless it is built already, and returns the path of its assembly.
std::string build_managed(const std::string& runtime, const Words& flags = {});

// The command that runs `assembly`.
Words run_managed(const std::string& runtime, const std::string& assembly);

inline Words managed_target(const std::string& runtime, const std::string& mode) {
  return run_managed(runtime, build_managed(runtime)) + Words{mode};
}

}  // namespace sampler::test
