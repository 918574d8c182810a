#include "unwind/runtimes/python/waits/live_frames.h"

#include "unwind/runtimes/python/frame_memory.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::uint64_t code_variables = 96;
constexpr std::size_t most_slots = 512;

}  // namespace

LiveFrame LiveFrames::parse(std::uint64_t address, attach::Bytes frame) const {
  const auto& offsets = heap_.frame_layout.frame;
  return {address, word_in(frame, offsets.code), word_in(frame, offsets.instruction),
          word_in(frame, heap_.layout.frame_globals)};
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
  std::uint64_t address =
      layout.minor >= 13 ? newest : heap_.word(newest + (layout.minor == 11 ? record_frame_in_11 : 0));
  while (frames.size() < most) {
    const std::vector<std::uint8_t> frame = heap_.bytes(address, frame_size);
    if (frame.size() < frame_size) break;
    if (frame[layout.frame.owner] != owned_by_c_stack) frames.push_back(parse(address, frame));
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

const std::string& LiveFrames::module_of(const LiveFrame& frame) {
  return heap_.name(heap_.find(globals(frame), "__name__"));
}

Frames LiveFrames::name(std::span<const LiveFrame> frames) {
  Frames named;
  for (const LiveFrame& frame : frames) {
    if (const auto own = names_.frame_of(frame.code, frame.instruction, frame.mark)) named.push_back(*own);
  }
  return named;
}

// A variable that an inner function shares lies in a cell.
Heap::Items LiveFrames::locals(const LiveFrame& frame) {
  const std::vector<std::uint64_t> keys = heap_.tuple(heap_.word(frame.code + code_variables), most_slots);
  const std::vector<std::uint64_t> values = heap_.words(frame.address + frame_slots, keys.size());
  Heap::Items items;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::uint64_t value = values[index];
    items.push_back({keys[index], heap_.is_a(value, "cell") ? heap_.word(value + first_field) : value});
  }
  return items;
}

std::uint64_t LiveFrames::local(const LiveFrame& frame, std::string_view variable) {
  return heap_.find(locals(frame), variable);
}

std::vector<std::uint64_t> LiveFrames::slots(const LiveFrame& frame) {
  const std::size_t variables = heap_.tuple(heap_.word(frame.code + code_variables), most_slots).size();
  const auto operands = value_at<std::uint32_t>(heap_.process, frame.code + heap_.layout.code_stack_size);
  return heap_.words(frame.address + frame_slots, variables + std::min<std::size_t>(operands, most_slots));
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
