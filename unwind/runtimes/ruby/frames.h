#pragma once

#include <cstdint>

// What leads from a control frame to its method, in every version.
namespace sampler::unwind::ruby {

namespace frame_field {
constexpr std::uint64_t pc = 0;
constexpr std::uint64_t sequence = 16;
constexpr std::uint64_t environment = 32;
}  // namespace frame_field

// A frame points to the last of these.
namespace environment_field {
constexpr std::uint64_t method = 0;  // or its special variables, which then lead to it
constexpr std::uint64_t outer = 8;
constexpr std::uint64_t flags = 16;
}  // namespace environment_field

enum FrameFlag : std::uint32_t {
  is_outermost_scope = 0x2,
  ends_main_loop = 0x20,
  kind_bits = 0x7fff'0001,
  c_method = 0x5555'0001,
  c_block = 0x6666'0001,
  dummy = 0x7999'0001,
};

constexpr std::uint64_t method_in_variables = 8;
constexpr std::uint64_t definition_in_method = 16;
constexpr std::uint64_t owner_in_method = 32;
constexpr std::uint64_t function_in_definition = 8;
constexpr std::uint64_t name_in_definition = 32;

}  // namespace sampler::unwind::ruby
