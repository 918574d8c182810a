#pragma once

#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {

struct GoVariant {
  bool is_new = false;
  Words flags;

  std::string of(const std::string& name) const {
    require_program("go", "golang-go");
    UNSCOPED_INFO((is_new ? "new Go" : "Debian's Go") << " with " << flags.size() << " flags");
    const Words go = {"env", "CC=cc", "CGO_ENABLED=1", is_new ? downloaded("go-1.26/bin/go") : "go", "build"};
    return build("targets/stuck/" + name, go + flags);
  }
};

// Each version with its symbols and without.
inline std::vector<GoVariant> go_variants() {
  return {{false, {}},
          {true, {"-ldflags=-s -w"}},
          {false, {"-ldflags=-s -w", "-buildmode=pie"}},
          {true, {"-buildmode=pie"}}};
}

// One of each version.
inline std::vector<GoVariant> go_versions() { return {go_variants().at(0), go_variants().at(1)}; }

// The parked ones that began in this function.
inline std::vector<Json> goroutines_in(const Json& dump, const std::string& function) {
  std::vector<Json> found;
  for (const Json& task : dump.at("tasks")) {
    if (task.at("name") == function) found.push_back(task);
  }
  return found;
}

// The goroutine of the thread that is in this function, or null.
inline Json goroutine_on_thread_in(const Json& dump, const std::string& function) {
  for (const Json& thread : dump.at("threads")) {
    if (std::ranges::count(functions_of(thread), function) > 0) return thread.at("task");
  }
  return {};
}

}  // namespace sampler::test
