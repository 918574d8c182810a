#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sampler::symbols {

// One function that is active at an address. Numbers are 0 and texts empty where they are not known.
struct SourceFrame {
  std::string name;         // for people: demangled, without parameters
  std::string system_name;  // for the linker
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t discriminator = 0;
  std::uint32_t start_line = 0;
  std::string class_name;  // of an inlined method; else see `Origin`
  std::string assembly;    // likewise
};

enum class CodeKind : std::uint8_t { native, managed, runtime, kernel };
enum class Tier : std::uint8_t {
  unknown,
  tier0,
  tier1,
  osr,
  precompiled,
  interpreted,
  baseline,
  optimised,
  c1,
  c2
};

// Both are empty for the first.
std::string_view name_of(CodeKind kind);
std::string_view name_of(Tier tier);

// Whose code it is, and how it was compiled.
struct Origin {
  CodeKind kind = CodeKind::native;
  Tier tier = Tier::unknown;
  std::string class_name;
  std::string assembly;
  std::string path;  // of the file that a JIT compiled it from
  std::string domain;
};

struct Naming {
  std::vector<SourceFrame> frames;  // never empty; the innermost inlined call first
  bool is_named = false;            // else the last frame is only a place, such as `libfoo.so+0x1a40`
  Origin origin;
  // Only for generated code: the offset in its method, or the address in the process if that has no name.
  std::uint64_t generated_address = 0;
};

// For the few instructions that a runtime makes to pass a call on.
Naming stub_naming();
// For a method that a program made as it ran, if it is not known which.
Naming dynamic_naming();

constexpr const char* anonymous_name = "[anonymous code]";

}  // namespace sampler::symbols
