#pragma once

#include "tests/support/toolchain.h"

// A runtime is Debian's "java-17", "python-3.11", "python-shared", "ruby-3.1" or "php-8.2", the "node" on the PATH,
// or one from conda-forge, such as "java-25" or the free-threaded "python-3.14t". A test is skipped if its runtime
// is missing.
namespace sampler::test {

// Every runtime of these languages that is tested: "java", "node", "python", "ruby" or "php".
Words all_runtimes_of(const Words& languages);
// Those that run most tests: the oldest, the newest and a few that differ most. SAMPLER_TEST_RUNTIMES replaces
// them with the ones that it names, or with "all".
Words runtimes_of(const Words& languages);

// Whether a runtime's version is at least `version`: "3.11" or "21".
bool is_at_least(const std::string& runtime, const std::string& version);

// Its `java`, `python` and so on.
std::string program_of(const std::string& runtime);

// Another program of a JDK.
std::string java_tool(const std::string& runtime, const std::string& tool);

// What turns on the JIT of Ruby or PHP. The mode is that of PHP.
Words jit_flags(const std::string& runtime, const std::string& mode = "tracing");

// The command that runs a class of tests/targets/managed.
Words java_target(const std::string& runtime, const std::string& name, const Words& flags = {});

// The command that runs a workload of Shop.java, shop.js, shop.py, shop.rb or shop.php.
Words shop_target(const std::string& runtime, const std::string& mode, const Words& flags = {});

}  // namespace sampler::test
