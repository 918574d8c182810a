#pragma once

#include "tests/support/toolchain.h"

// A runtime is "mono", "mono-boehm", or "dotnet-" and 6, 8, 9 or 10. Each of these skips the test if it is missing.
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

// The command that runs a mode of Web.cs, with ASP.NET Core "8" or "10". Its settings go into `scratch`.
Words web_target(const std::string& version, const std::string& mode, const Scratch& scratch);

// Ships tests/targets/managed into `folder` in a form that Publish.cs knows, and returns the command that runs it.
Words publish_managed(const std::string& runtime, const std::string& form, const Scratch& folder);

// A file of the runtime's SDK.
std::string sdk_file(const std::string& runtime, const std::string& name);

}  // namespace sampler::test
