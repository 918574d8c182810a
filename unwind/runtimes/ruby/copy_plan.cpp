// What the kernel is to copy for a `FrameReader`.
#include "unwind/runtimes/ruby/frame_reader.h"
#include "unwind/runtimes/ruby/frames.h"

namespace sampler::unwind::ruby {
namespace {

namespace kind {
enum : std::uint8_t {
  ractor_pointer = first_own_kind,
  thread_pointer,
  thread,
  pthread_pointer,
  context,
  frame,
  environment,
  method,
  method_of_c,
  sequence,
  body,
  string
};
}

using Condition = decltype(CopyLink::only_if);

// As `has_type`.
constexpr Condition is_internal(Internal which) {
  return {0, 0xf01f, static_cast<std::uint64_t>(Type::internal) | static_cast<std::uint64_t>(which) << 12};
}

// Until a thread's own record is known, it is most likely the one that has the lock.
void plan_threads(const Layout& layout, std::vector<CopyLink>& links) {
  const std::uint64_t lock_owner = layout.threads_in_ractor + layout.lock_owner;
  links.insert(
      links.end(),
      {{.from = copy_start, .to = kind::thread, .field = start_roots, .size = thread_start_size},
       {.from = copy_start,
        .to = kind::ractor_pointer,
        .offset = layout.vm + main_ractor_in_vm,
        .size = 8,
        .only_if = {start_roots, UINT64_MAX, 0}},
       {.from = kind::ractor_pointer, .to = kind::thread_pointer, .offset = lock_owner, .size = 8},
       {.from = kind::thread_pointer, .to = kind::thread, .size = thread_start_size},
       {.from = copy_start, .to = copy_leaf, .offset = layout.is_collecting, .size = 1},
       {.from = kind::thread, .to = copy_leaf, .field = ractor_in_thread, .offset = lock_owner, .size = 8}});
  if (layout.version < 30200) {
    links.push_back({.from = kind::thread,
                     .to = copy_leaf,
                     .field = layout.thread.pthread,
                     .offset = layout.id_in_pthread,
                     .size = 4});
    return;
  }
  links.insert(links.end(),
               {{.from = kind::thread,
                 .to = kind::pthread_pointer,
                 .field = layout.thread.context - 8,
                 .offset = layout.thread.pthread,
                 .size = 8},
                {.from = kind::pthread_pointer, .to = copy_leaf, .offset = layout.id_in_pthread, .size = 4}});
}

}  // namespace

attach::CopyPlan FrameReader::copy_plan() const {
  constexpr std::uint64_t length_in_string = 16;
  constexpr std::uint64_t letters_in_string = 24;
  constexpr std::uint64_t short_string = 64;  // letters that the first piece of one has
  constexpr std::uint64_t to_environment = 0 - environment_field::flags;
  std::vector<CopyLink> links = {
      {.from = kind::thread, .to = kind::context, .field = layout_.thread.context, .size = sizeof(Context)},
      {.from = kind::context,
       .to = kind::frame,
       .field = offsetof(Context, newest_frame),
       .length = {offsetof(Context, stack_words), 8},
       .array = {offsetof(Context, stack), layout_.frame_size}},
      {.from = kind::frame,
       .to = kind::environment,
       .field = frame_field::environment,
       .offset = to_environment,
       .size = environment_size},
      {.from = kind::frame, .to = kind::sequence, .field = frame_field::sequence, .size = object_size},
      {.from = kind::environment,
       .to = kind::environment,
       .field = environment_field::outer,
       .tag_bits = 3,
       .offset = to_environment,
       .size = environment_size,
       .only_if = {environment_field::flags, is_outermost_scope, 0}},
      {.from = kind::environment,
       .to = kind::method,
       .field = environment_field::method,
       .size = object_size,
       .only_if = {environment_field::flags, is_outermost_scope, is_outermost_scope}},
      {.from = kind::environment,
       .to = kind::method_of_c,
       .field = environment_field::method,
       .size = object_size,
       .only_if = {environment_field::flags, kind_bits, c_method}},
      {.from = kind::method,
       .to = copy_leaf,
       .field = method_in_variables,
       .size = object_size,
       .only_if = is_internal(Internal::special_variables)},
      {.from = kind::method_of_c,
       .to = copy_leaf,
       .field = definition_in_method,
       .size = object_size,
       .only_if = is_internal(Internal::method)},
      {.from = kind::sequence,
       .to = kind::body,
       .field = body_in_sequence,
       .size = body_size,
       .only_if = is_internal(Internal::instructions)},
      {.from = kind::body,
       .to = kind::string,
       .field = body_field::label,
       .size = letters_in_string + short_string},
      {.from = kind::body, .to = kind::string, .field = body_field::path, .size = letters_in_string + short_string},
      {.from = kind::string,
       .to = copy_leaf,
       .field = letters_in_string,
       .size = marked_letters,
       .length = {length_in_string, 1},
       .only_if = {0, place_flag | 31, place_flag | static_cast<std::uint64_t>(Type::string)}}};
  // A path may be an array of the one that was given and the real one.
  for (const std::uint64_t item : {16, 24}) {
    links.push_back({.from = kind::string,
                     .to = kind::string,
                     .field = item,
                     .size = letters_in_string + short_string,
                     .only_if = {0, place_flag | 31, place_flag | static_cast<std::uint64_t>(Type::array)}});
  }
  if (layout_.version >= 30200) {
    links.push_back({.from = kind::string,
                     .to = copy_leaf,
                     .field = attach::own_address,
                     .size = letters_in_string,
                     .length = {length_in_string, 1},
                     .only_if = {.field = length_in_string, .mask = 0 - short_string, .is_negated = 1}});
  }
  plan_threads(layout_, links);
  return {std::move(links)};
}

}  // namespace sampler::unwind::ruby
