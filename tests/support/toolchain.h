#pragma once

#include <string>

#include "tests/support/child.h"

namespace sampler::test {

// That of this build, unless SAMPLER_TEST_PROGRAM names another.
std::string sampler_program();

// A path under tests/.
std::string source_path(const std::string& name);

// A path in the folder that `./dev` downloads to. Skips the test if nothing is there.
std::string downloaded(const std::string& name);

// The file from `./dev package` whose name ends so. Skips the test if there is none.
std::string built_package(const std::string& ending);

// Ends the test as skipped, saying what is missing and how to get it. In CI that is a failure.
[[noreturn]] void skip(const std::string& missing, const std::string& remedy);

// The same for what cannot be installed, which is no failure in CI either.
[[noreturn]] void leave_out(const std::string& missing);

// Skips unless `program` is on the PATH. Call it before starting any process.
void require_program(const std::string& program, const std::string& package);
void require_file(const std::string& path, const std::string& package);
// For the tests that drive Chromium.
void require_browser();
// Also skips where the kernel allows no perf events.
void require_perf();
// For the tests that make containers, and act as another user.
void require_root();

// Skips unless the kernel takes our BPF program.
void require_bpf();

// The folder with PostgreSQL's server. Skips the test if there is none.
std::string postgres_folder();

// Builds a program from a file under tests/, unless it is built already, and returns its path.
// `compiler` is the command without its input and output.
std::string build(const std::string& source, const Words& compiler);

// A C file in tests/targets, the usual way: optimised, with debug information and no frame pointers.
std::string build_target(const std::string& name, const Words& flags = {});

}  // namespace sampler::test
