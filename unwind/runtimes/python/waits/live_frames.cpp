#include "unwind/runtimes/python/waits/live_frames.h"

#include "unwind/runtimes/python/frame_memory.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::size_t most_slots = 512;

}  // namespace

LiveFrame LiveFrames::parse(std::uint64_t address, attach::Bytes frame) const {
  return {address, code_in(frame, heap_.frame_layout), place_in(frame, heap_.frame_layout),
          word_in(frame, heap_.layout.frame.globals)};
}

void LiveFrames::add_marks(std::span<LiveFrame> frames) {
  for (LiveFrame& frame : frames) {
    const auto [mark, is_new] = marks_.try_emplace(frame.code);
    if (is_new && !heap_.is_spent())
      marker_->mark(heap_.process, heap_.frame_layout, {&frame.code, 1}, {&mark->second, 1});
    frame.mark = mark->second;
  }
}

void LiveFrames::forget_memory() {
  heap_.forget_pages();
  marks_.clear();
}

std::vector<LiveFrame> LiveFrames::of_thread(std::uint64_t newest, std::size_t most) {
  const Layout& layout = heap_.frame_layout;
  std::vector<LiveFrame> frames;
  std::uint64_t address = layout.minor >= 13 || layout.has_frame_objects()
                              ? newest
                              : heap_.word(newest + (layout.minor == 11 ? record_frame_in_11 : 0));
  while (frames.size() < most) {
    const std::vector<std::uint8_t> frame = heap_.bytes(address, layout.frame.size);
    if (frame.size() < layout.frame.size) break;
    if (!ends_call(frame, layout)) frames.push_back(parse(address, frame));
    address = word_in(frame, layout.frame.previous);
  }
  return frames;
}

const Code& LiveFrames::code_of(const LiveFrame& frame) {
  const Code* code = names_.code_at(frame.code, frame.mark);
  return code != nullptr ? *code : unknown_code_;
}

const Heap::Items& LiveFrames::globals(const LiveFrame& frame) {
  const auto [entry, is_new] = globals_.try_emplace(frame.globals);
  if (is_new) entry->second = heap_.dict(frame.globals);
  return entry->second;
}

const std::string& LiveFrames::qualified_name(const LiveFrame& frame) {
  constexpr std::uint64_t dict_in_type = 264;
  const std::string& name = code_of(frame).name;
  if (!heap_.frame_layout.has_frame_objects()) return name;
  const auto [entry, is_new] = qualified_names_.try_emplace(frame.mark, name);
  if (!is_new) return entry->second;
  for (const Heap::Item& global : globals(frame)) {
    if (!heap_.is_a(global.value, "type")) continue;
    const std::uint64_t method = heap_.find(heap_.dict(heap_.field(global.value, dict_in_type)), name);
    if (heap_.field(method, heap_.layout.function_code) == frame.code)
      return entry->second = heap_.name(global.key) + "." + name;
  }
  return entry->second;
}

const std::string& LiveFrames::module_of(const LiveFrame& frame) {
  return heap_.name(heap_.find(globals(frame), "__name__"));
}

Frames LiveFrames::name(std::span<const LiveFrame> frames) {
  Frames named;
  for (const LiveFrame& frame : frames) {
    if (const auto own = names_.frame_of(frame.code, frame.place, frame.mark)) named.push_back(*own);
  }
  return named;
}

// Before 3.11 its own variables, those that it shares with inner functions and those of outer ones are apart.
std::vector<std::uint64_t> LiveFrames::variable_names(const LiveFrame& frame) {
  constexpr std::uint64_t all_in_code = 96;
  constexpr std::array<std::uint64_t, 3> parts_in_old_code = {72, 88, 80};
  if (!heap_.frame_layout.has_frame_objects()) return heap_.tuple(heap_.field(frame.code, all_in_code), most_slots);
  std::vector<std::uint64_t> names;
  for (const std::uint64_t part : parts_in_old_code)
    std::ranges::copy(heap_.tuple(heap_.field(frame.code, part), most_slots), std::back_inserter(names));
  return names;
}

std::vector<std::uint64_t> LiveFrames::first_slots(const LiveFrame& frame, std::size_t count) {
  std::vector<std::uint64_t> values = heap_.words(frame.address + heap_.layout.frame.slots, count);
  std::ranges::transform(values, values.begin(), untagged);
  return values;
}

// A variable that an inner function shares lies in a cell.
Heap::Items LiveFrames::locals(const LiveFrame& frame) {
  const std::vector<std::uint64_t> keys = variable_names(frame);
  const std::vector<std::uint64_t> values = first_slots(frame, keys.size());
  Heap::Items items;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::uint64_t value = values[index];
    if (value != 0)
      items.push_back({keys[index], heap_.is_a(value, "cell") ? heap_.field(value, first_field) : value});
  }
  return items;
}

std::uint64_t LiveFrames::local(const LiveFrame& frame, std::string_view variable) {
  return heap_.find(locals(frame), variable);
}

std::vector<std::uint64_t> LiveFrames::slots(const LiveFrame& frame) {
  const auto operands = value_at<std::uint32_t>(
      heap_.process, heap_.frame_layout.fields_of(frame.code) + heap_.layout.code_stack_size);
  return first_slots(frame, variable_names(frame).size() + std::min<std::size_t>(operands, most_slots));
}

std::string LiveFrames::key_of(std::uint64_t object, const Heap::Items& items) {
  heap_.spend(items.size() / 256);
  const auto item = std::ranges::find(items, object, &Heap::Item::value);
  return item != items.end() ? heap_.name(item->key) : "";
}

// A local's name is the last resort, as it is the least likely to be the same for all who wait.
std::string LiveFrames::variable_of(std::uint64_t object, std::span<const LiveFrame> frames) {
  constexpr std::size_t most_frames = 3;
  std::string local_name;
  for (const LiveFrame& frame : frames.first(std::min(frames.size(), most_frames))) {
    if (std::string key = key_of(object, globals(frame)); !key.empty()) return key;
    const Heap::Items variables = locals(frame);
    for (const Heap::Item& variable : variables) {
      if (heap_.is_a(variable.value, "module") || variable.value == object) continue;
      if (const std::string key = key_of(object, heap_.attributes(variable.value)); !key.empty())
        return heap_.type_of(variable.value).name + "." + key;
    }
    if (local_name.empty()) local_name = key_of(object, variables);
    if (local_name == "self") local_name.clear();
  }
  return local_name;
}

}  // namespace sampler::unwind::python
