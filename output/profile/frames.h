#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "output/profile/profile.h"

// What a frame is, as far as its name and place tell. Folded stacks have only the name.
namespace sampler::output {

// The parts of a leaf such as "[sleeping in read: /var/queue]". The last two may be empty.
struct Wait {
  std::string_view state;
  std::string_view call;
  std::string_view object;
};

std::optional<Wait> parse_wait(std::string_view frame);

// A wait, or a marker that stands for no code. `[kernel]` does stand for some.
bool is_marker(std::string_view frame);

// "[runtime]" or "[runtime: gc]": code of a managed runtime that has no symbols. Each stands for many functions.
bool is_runtime_row(std::string_view frame);

enum class CodeKind : std::uint8_t { program, library, managed, runtime, kernel, wait, unknown };

CodeKind kind_of(const Profile& profile, const Location& location, const Function& function);

// "libfoo.so+0x1a40": code whose function is not known.
bool is_offset(std::string_view frame);

bool is_shared_library(std::string_view module);

// Without its folder.
std::string_view base_name(std::string_view path);

// The file's name without its folder; empty if it is not known.
std::string_view module_of(const Profile& profile, const Location& location);

// "ns::Parser" of "ns::Parser::next", "Shop.Cart" of "Shop.Cart.Total"; empty for a name with no scope.
std::string_view scope_of(std::string_view function);

}  // namespace sampler::output
