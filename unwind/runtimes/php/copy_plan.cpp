// What the kernel is to copy for a `FrameReader`.
#include "unwind/runtimes/php/frame_reader.h"

namespace sampler::unwind::php {

// The names are among it, since functions may be freed at the end of each request.
attach::CopyPlan FrameReader::copy_plan() const {
  enum : std::uint8_t {
    frame_pointer = first_own_kind,
    frame,
    generator,
    delegating_frame,
    function,
    owner,
    string
  };
  constexpr std::uint64_t generator_size = delegate_in_generator + 8;
  constexpr std::uint64_t short_string = 64;
  std::vector<CopyLink> links = {
      {.from = copy_start, .to = frame_pointer, .offset = layout_.globals + layout_.current_frame, .size = 8},
      {.from = copy_start, .to = copy_leaf, .field = start_register, .offset = line_in_instruction, .size = 4},
      {.from = frame_pointer, .to = frame, .size = sizeof(CallFrame)},
      {.from = frame, .to = frame, .field = offsetof(CallFrame, previous), .size = sizeof(CallFrame)},
      {.from = frame,
       .to = generator,
       .field = offsetof(CallFrame, self),
       .size = generator_size,
       .only_if = {offsetof(CallFrame, function), UINT64_MAX, 0}},
      {.from = generator, .to = generator, .field = delegate_in_generator, .size = generator_size},
      {.from = generator, .to = delegating_frame, .field = frame_in_generator, .size = sizeof(CallFrame)},
      {.from = function, .to = string, .field = name_in_function, .size = marked_string_size},
      {.from = function,
       .to = string,
       .field = layout_.file,
       .size = marked_string_size,
       .only_if = {0, written_in_c, 0}},
      {.from = function, .to = owner, .field = class_in_function, .offset = name_in_class, .size = 8},
      {.from = owner, .to = string, .size = marked_string_size},
      {.from = string,
       .to = copy_leaf,
       .field = attach::own_address,
       .size = letters_in_string,
       .length = {length_in_string, 1},
       .only_if = {.field = length_in_string, .mask = 0 - short_string, .is_negated = 1}}};
  for (const std::uint64_t from : {frame, delegating_frame}) {
    links.insert(links.end(),
                 {{.from = from, .to = function, .field = offsetof(CallFrame, function), .size = function_size},
                  {.from = from,
                   .to = copy_leaf,
                   .field = offsetof(CallFrame, instruction),
                   .offset = line_in_instruction,
                   .size = 4}});
  }
  return {std::move(links), attach::reg::r15};
}

}  // namespace sampler::unwind::php
