// What the kernel is to copy for a `FrameReader`.
#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::unwind::python {
namespace {

using CopyLinks = std::vector<CopyLink>;

namespace kind {
enum : std::uint8_t {
  interpreter_pointer = first_own_kind,
  state_pointer,
  listed_state,
  gil_pointer,
  held_gil_pointer,
  held_gil,
  state,
  newest_record,
  record,
  frame,
  code,
  text
};
}

// Until a thread's own are known, it most likely has one of the newest states, or the one that holds the GIL. The C
// library keeps its record of a thread just above the stack.
void plan_search(const Layout& layout, CopyLinks& links) {
  constexpr decltype(CopyLink::only_if) has_no_roots = {start_roots, UINT64_MAX, 0};
  constexpr std::uint64_t nearby = 1U << 20;
  const std::uint64_t runtime = layout.runtime_address;
  const std::uint64_t before_gil = layout.is_free_threaded ? gil_switch_size : 0;
  links.insert(
      links.end(),
      {{.from = copy_start,
        .to = kind::interpreter_pointer,
        .offset = runtime + layout.runtime.interpreters,
        .size = 8,
        .only_if = has_no_roots},
       {.from = kind::interpreter_pointer,
        .to = kind::state_pointer,
        .offset = layout.interpreter.threads,
        .size = 8},
       {.from = kind::state_pointer, .to = kind::listed_state, .size = thread_size},
       {.from = kind::listed_state,
        .to = kind::listed_state,
        .field = layout.thread.next,
        .size = thread_size,
        .most = StateFinder::most_newest_in_copy},
       {.from = kind::listed_state,
        .to = kind::state,
        .field = attach::own_address,
        .size = thread_size,
        .only_if = {.field = layout.thread.pthread, .mask = 0 - nearby, .is_above_sp = 1}},
       {.from = kind::held_gil, .to = kind::state, .field = offsetof(Gil, last_holder), .size = thread_size}});
  if (layout.runtime.gil != 0) {
    links.push_back({.from = copy_start,
                     .to = kind::held_gil,
                     .offset = runtime + layout.runtime.gil,
                     .size = sizeof(Gil),
                     .only_if = has_no_roots});
    return;
  }
  links.insert(links.end(),
               {{.from = kind::interpreter_pointer,
                 .to = kind::held_gil_pointer,
                 .offset = layout.interpreter.gil,
                 .size = 8},
                {.from = kind::held_gil_pointer, .to = kind::held_gil, .offset = before_gil, .size = sizeof(Gil)}});
}

// Whose a state is, and what `flags_of` reads.
void plan_states(const Layout& layout, CopyLinks& links) {
  const auto add_variable = [&](std::uint64_t offset, std::uint64_t size) {
    links.push_back({.from = copy_start, .to = copy_leaf, .offset = layout.runtime_address + offset, .size = size});
  };
  const auto add_part_of_interpreter = [&](std::uint64_t to, std::uint64_t offset, std::uint64_t size) {
    links.push_back(
        {.from = kind::state, .to = to, .field = layout.thread.interpreter, .offset = offset, .size = size});
  };
  for (std::uint64_t root = 0; root < most_copy_roots; ++root)
    links.push_back({.from = copy_start, .to = kind::state, .field = start_roots + 8 * root, .size = thread_size});
  add_variable(layout.runtime.interpreters, 16);
  if (layout.thread.id == 0)
    links.push_back({.from = kind::state,
                     .to = copy_leaf,
                     .field = layout.thread.pthread,
                     .offset = layout.id_in_pthread,
                     .size = 4});
  layout.runtime.is_collecting != 0 ? add_variable(layout.runtime.is_collecting, 4)
                                    : add_part_of_interpreter(copy_leaf, layout.interpreter.is_collecting, 4);
  if (layout.runtime.gil != 0) return add_variable(layout.runtime.gil, sizeof(Gil));
  add_part_of_interpreter(kind::gil_pointer, layout.interpreter.gil, 8);
  links.push_back({.from = kind::gil_pointer, .to = copy_leaf, .size = gil_switch_size + sizeof(Gil)});
}

void plan_frames(const Layout& layout, CopyLinks& links) {
  const auto add = [&](std::uint64_t from, std::uint64_t field, std::uint64_t to) {
    links.push_back({.from = from, .to = to, .field = field, .size = layout.frame.size});
  };
  add(kind::state, layout.thread.frames,
      layout.minor == 11   ? kind::newest_record
      : layout.minor == 12 ? kind::record
                           : kind::frame);
  add(kind::frame, layout.frame.previous, kind::frame);
  if (layout.minor == 12) add(kind::record, 0, kind::frame);
  if (layout.minor != 11) return;
  // The newest may have no frames yet.
  add(kind::newest_record, record_frame_in_11, kind::frame);
  add(kind::newest_record, record_previous_in_11, kind::record);
  add(kind::record, record_frame_in_11, kind::frame);
}

// All of a long string, of which the first piece has only the start.
void plan_code(const Layout& layout, CopyLinks& links) {
  const std::uint64_t fields = layout.fields_of(0);
  links.push_back({.from = kind::frame,
                   .to = kind::code,
                   .field = layout.frame.code,
                   .tag_bits = 3,
                   .size = fields + code_size});
  for (const std::uint64_t text : {layout.code.name, layout.code.file}) {
    links.push_back({.from = kind::code,
                     .to = kind::text,
                     .field = fields + text,
                     .offset = fields,
                     .size = CodeMarker::start_size,
                     .only_if = {fields + object_field::type, UINT64_MAX, layout.code_type}});
  }
  links.insert(
      links.end(),
      {{.from = kind::text,
        .to = copy_leaf,
        .field = attach::own_address,
        .size = largest_text_header,
        .length = {object_field::length, 1},
        .only_if = {.field = object_field::length, .mask = 0 - CodeMarker::marked_start, .is_negated = 1}},
       {.from = kind::text,
        .to = copy_leaf,
        .field = attach::own_address,
        .size = largest_text_header,
        .length = {object_field::length, 4},
        .only_if = {object_field::text_state, std::uint64_t{is_ascii_text} << interning_bits(layout), 0}}});
}

}  // namespace

attach::CopyPlan FrameReader::copy_plan() const {
  attach::CopyPlan plan;
  for (const auto part : {plan_search, plan_states, plan_frames, plan_code}) part(layout_, plan.links);
  return plan;
}

}  // namespace sampler::unwind::python
