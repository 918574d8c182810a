#pragma once

#include <optional>
#include <string>

#include "symbols/address_space.h"

namespace sampler::unwind::php {

// Where one version of PHP keeps what is read, as offsets in its structures. The rest is the same in all.
struct Layout {
  unsigned minor = 0;
  std::uint64_t functions = 0;  // in the executor's globals, as is the next
  std::uint64_t current_frame = 0;
  std::uint64_t instruction_count = 0;  // in a function of PHP, as are the next two
  std::uint64_t instructions = 0;
  std::uint64_t file = 0;     // which its first line follows
  std::uint64_t handler = 0;  // in a function of C; its module follows

  std::uint64_t globals = 0;  // their address
};

// No field of a function that is read lies further into it.
constexpr std::size_t function_size = 184;
// As much of a string as a mark covers.
constexpr std::size_t marked_string_size = 128;

enum FunctionType : std::uint8_t { written_in_c = 1, written_in_php = 2, evaluated = 4 };

constexpr std::uint64_t name_in_function = 8;
constexpr std::uint64_t class_in_function = 16;
constexpr std::uint64_t name_in_class = 8;
constexpr std::uint64_t length_in_string = 16;
constexpr std::uint64_t letters_in_string = 24;
constexpr std::uint64_t line_in_instruction = 24;
constexpr std::uint64_t frame_in_generator = 56;
constexpr std::uint64_t delegate_in_generator = 152;

// "8.2.7"; empty if it is not found.
std::string version_of(const symbols::Module& engine);

// None unless it is a version that is known, and is not thread-safe.
std::optional<Layout> find_layout(std::string_view version, std::uint64_t globals);

// Whether the engine's first function is where the layout says. It is not until the engine has started.
bool is_confirmed(const attach::Process& process, const Layout& layout, std::uint64_t compiler_globals);

}  // namespace sampler::unwind::php
