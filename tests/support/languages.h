#pragma once

#include "tests/support/toolchain.h"

// A runtime is Debian's "java-17", "python-3.11" or "python-shared", the "node" on the PATH, or conda-forge's
// "java-25", "node-24", "python-3.12" or "python-3.13". Each of these skips the test if it is missing.
namespace sampler::test {

// Its `java`, `node` or `python`.
std::string program_of(const std::string& runtime);

// Another program of a JDK.
std::string java_tool(const std::string& runtime, const std::string& tool);

// The command that runs a class of tests/targets/managed.
Words java_target(const std::string& runtime, const std::string& name, const Words& flags = {});

// The command that runs a workload of Shop.java, shop.js or shop.py.
Words shop_target(const std::string& runtime, const std::string& mode, const Words& flags = {});

}  // namespace sampler::test
