#pragma once

#include "tests/support/catch.h"
#include "tests/support/languages.h"

// Each of these runs the rest of its test once for each runtime.
namespace sampler::test {

inline std::string each_of(const Words& languages) { return GENERATE_REF(from_range(runtimes_of(languages))); }
// For the few tests that every version runs.
inline std::string every_one_of(const Words& languages) {
  return GENERATE_REF(from_range(all_runtimes_of(languages)));
}

inline std::string each_java() { return each_of({"java"}); }
inline std::string each_node() { return each_of({"node"}); }
inline std::string each_python() { return each_of({"python"}); }
inline std::string each_ruby() { return each_of({"ruby"}); }
inline std::string each_php() { return each_of({"php"}); }

// Each is the flag that chooses one. Epsilon collects nothing.
inline Words collectors_of(const std::string& java) {
  Words flags = {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"};
  if (!is_at_least(java, "14")) flags.emplace_back("-XX:+UseConcMarkSweepGC");
  if (is_at_least(java, "11")) flags.emplace_back("-XX:+UnlockExperimentalVMOptions -XX:+UseZGC");
  if (java == "java-21") flags.emplace_back("-XX:+UseZGC -XX:+ZGenerational");
  if (is_at_least(java, "17")) flags.emplace_back("-XX:+UseShenandoahGC");
  return flags;
}

inline bool has_gil(const std::string& python) { return !python.ends_with('t'); }

// Before 3.11, Python's functions do not know their classes or outer functions.
inline std::string python_name(const std::string& python, const std::string& qualified) {
  return is_at_least(python, "3.11") ? qualified : qualified.substr(qualified.rfind('.') + 1);
}

}  // namespace sampler::test
