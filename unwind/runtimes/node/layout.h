#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "unwind/runtimes/node/collections.h"

namespace sampler::unwind::node {

// The values of V8's `v8dbg_` constants, by the rest of their names.
using Constants = std::map<std::string_view, std::int32_t, std::less<>>;

// The offsets and type numbers that are read. Those that V8 does not publish lie next to ones that it does.
struct Layout {
  struct {
    std::uint64_t shared = 0, script = 0, scope = 0, code = 0, instructions = 0, bytecodes = 0,
                  first_other_than_string = 0;
  } type;
  std::uint64_t map_type = 0;
  std::uint64_t function_shared = 0;
  struct {
    std::uint64_t name_or_scope = 0, script = 0, number = 0;
  } shared;
  struct {
    std::uint64_t source = 0, name = 0, first_line = 0, id = 0;
  } script;
  struct {
    std::uint64_t local_count = 0, locals = 0;  // in slots
    bool starts_with_positions = false;
  } scope;
  struct {
    std::uint64_t deopt_data = 0, positions = 0, start = 0, flags = 0, size = 0, baseline_kind = 0;
  } code;
  struct {
    std::uint64_t literals = 0, shared = 0, inlinings = 0, id = 0;  // in slots
  } deopt;
  struct {
    std::uint64_t positions = 0, first = 0;
  } bytecodes;
  struct {
    std::uint64_t size = 0, index = 0;  // in a record of code
    std::uint64_t state = 0;            // the address of a variable, if the engine has symbols
  } wasm;
  std::uint64_t regexp_frame = 0;
  std::uint64_t first_wasm_frame = 0, last_wasm_frame = 0;
  std::optional<CollectionCounter> collections;
};

// None unless it is a version that is known, with pointers that are not compressed.
std::optional<Layout> make_layout(int major, int minor, const Constants& constants);

}  // namespace sampler::unwind::node
