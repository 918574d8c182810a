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

// A method's label and path, with all their letters. `marked` more are read after those of a short one.
void plan_strings(const Layout& layout, std::uint64_t marked, std::vector<CopyLink>& links) {
  constexpr std::uint64_t length = 16;
  constexpr std::uint64_t letters = 24;
  constexpr std::uint64_t short_string = 64;  // letters that the first piece of one has
  const auto has_place_flag = [](Type type) {
    return Condition{0, place_flag | 31, place_flag | static_cast<std::uint64_t>(type)};
  };
  const auto add_string = [&](std::uint64_t from, std::uint64_t field, Condition only_if) {
    links.push_back(
        {.from = from, .to = kind::string, .field = field, .size = letters + short_string, .only_if = only_if});
  };
  for (const std::uint64_t field : {body_field::label, body_field::path}) add_string(kind::body, field, {});
  // A path may be an array of the one that was given and the real one.
  for (const std::uint64_t item : {16, 24}) add_string(kind::string, item, has_place_flag(Type::array));
  links.push_back({.from = kind::string,
                   .to = copy_leaf,
                   .field = letters,
                   .size = marked,
                   .length = {length, 1},
                   .only_if = has_place_flag(Type::string)});
  if (layout.version < 30200) return;
  links.push_back({.from = kind::string,
                   .to = copy_leaf,
                   .field = attach::own_address,
                   .size = letters,
                   .length = {length, 1},
                   .only_if = {.field = length, .mask = 0 - short_string, .is_negated = 1}});
}

}  // namespace

attach::CopyPlan FrameReader::copy_plan() const {
  std::vector<CopyLink> links = {
      {.from = kind::thread, .to = kind::context, .field = layout_.thread.context, .size = sizeof(Context)},
      {.from = kind::context,
       .to = kind::frame,
       .field = offsetof(Context, newest_frame),
       .length = {offsetof(Context, stack_words), 8},
       .array = {offsetof(Context, stack), layout_.frame_size}},
      {.from = kind::sequence,
       .to = kind::body,
       .field = body_in_sequence,
       .size = body_size,
       .only_if = is_internal(Internal::instructions)}};
  const auto add_environment = [&](std::uint64_t from, std::uint64_t field, Condition only_if) {
    links.push_back({.from = from,
                     .to = kind::environment,
                     .field = field,
                     .tag_bits = 3,
                     .offset = 0 - environment_field::flags,
                     .size = environment_size,
                     .only_if = only_if});
  };
  const auto add_object = [&](std::uint64_t from, std::uint64_t field, std::uint64_t to, Condition only_if) {
    links.push_back({.from = from, .to = to, .field = field, .size = object_size, .only_if = only_if});
  };
  constexpr std::uint64_t flags = environment_field::flags;
  add_environment(kind::frame, frame_field::environment, {});
  add_environment(kind::environment, environment_field::outer, {flags, is_outermost_scope, 0});
  add_object(kind::frame, frame_field::sequence, kind::sequence, {});
  add_object(kind::environment, environment_field::method, kind::method,
             {flags, is_outermost_scope, is_outermost_scope});
  add_object(kind::environment, environment_field::method, kind::method_of_c, {flags, kind_bits, c_method});
  add_object(kind::method, method_in_variables, copy_leaf, is_internal(Internal::special_variables));
  add_object(kind::method_of_c, definition_in_method, copy_leaf, is_internal(Internal::method));
  plan_strings(layout_, marked_letters, links);
  plan_threads(layout_, links);
  return {std::move(links)};
}

}  // namespace sampler::unwind::ruby
