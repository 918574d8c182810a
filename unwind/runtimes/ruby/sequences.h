#pragma once

#include "unwind/runtimes/ruby/objects.h"

// An instruction sequence is the code of a method, a block or a file. All that names it is in its body.
namespace sampler::unwind::ruby {

constexpr std::uint64_t body_in_sequence = 16;

namespace body_field {
constexpr std::uint64_t size = 4;
constexpr std::uint64_t instructions = 8;
constexpr std::uint64_t path = 64;  // a string, or an array of it and the real path
constexpr std::uint64_t label = 80;
constexpr std::uint64_t first_line = 88;
}  // namespace body_field

// No field that is read lies further into it.
constexpr std::size_t body_size = 152;
using Body = std::array<std::uint8_t, body_size>;

inline Body body_of(const attach::Process& process, std::uint64_t sequence) {
  return value_at<Body>(process, word_at(process, sequence + body_in_sequence));
}

// `owner` is the class of its method, if it has one.
bool copy_sequence_name(const attach::Process& process, const Layout& layout, const Body& body, std::uint64_t owner,
                        vm::NameCopy& copy);
bool copy_c_method_name(const attach::Process& process, const Layout& layout, std::uint64_t id, std::uint64_t owner,
                        vm::NameCopy& copy);

// `pc` has passed the instruction that is running. 0 if it is not one of this body's.
std::uint32_t line_at(const attach::Process& process, const Layout& layout, const Body& body, std::uint64_t pc);

}  // namespace sampler::unwind::ruby
