#include "unwind/runtimes/hotspot/chunk_reader.h"

#include <cstring>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

bool ChunkReader::has_stack(const attach::CapturedThread& thread, std::uint64_t record) const {
  return may_be_pointer(record) && word_at(thread.process, record + layout_.thread.stack_base) - thread.sp <
                                       word_at(thread.process, record + layout_.thread.stack_size);
}

// Java's code keeps it in a register. Elsewhere it is searched for, among the newest threads first.
std::uint64_t ChunkReader::find_record(const attach::CapturedThread& thread) {
  constexpr std::uint32_t most_tried = 1024;
  const attach::Process& process = thread.process;
  std::uint64_t& record = records_.at(static_cast<std::size_t>(thread.inner_id) % records_.size());
  const auto is_its = [&](std::uint64_t other) {
    return has_stack(thread, other) &&
           word_at(process, other + barrier_.entry) - thread.sp < attach::max_stack_bytes;
  };
  if (is_its(record)) return record;
  if (const std::uint64_t own = thread.registers.get(thread_register).value_or(0); is_its(own)) return record = own;
  const std::uint64_t list = word_at(process, list_);
  const std::uint64_t items = word_at(process, list + list_items_);
  const auto count = value_at<std::uint32_t>(process, list + list_length_);
  for (std::uint64_t tried = 0; tried < std::min(count, most_tried); ++tried) {
    if (const std::uint64_t other = word_at(process, items + 8 * (count - 1 - tried)); has_stack(thread, other))
      return record = other;
  }
  return 0;
}

std::size_t ChunkReader::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  constexpr std::uint32_t is_in_vm = 6;
  const attach::Process& process = thread.process;
  if (notes.empty() || thread.stack.empty() ||
      ::memmem(thread.stack.data(), thread.stack.size(), &barrier_.pc, 8) == nullptr)
    return 0;
  const std::uint64_t record = find_record(thread);
  const std::uint64_t entry = record != 0 ? word_at(process, record + barrier_.entry) : 0;
  if (entry == 0) return 0;
  // The VM may be freezing a thread that has come to a monitor, whose frames are then in both places.
  if (value_at<std::uint32_t>(process, record + layout_.thread.state) == is_in_vm &&
      (word_at(process, record + layout_.thread.entering) | word_at(process, record + layout_.thread.waiting)) != 0)
    return 0;
  const References& references = chunks_.references();
  const auto epoch = references.epoch();
  const auto size =
      epoch ? chunks_.copy_carried(references.in_handle(record + thread_object_), notes.subspan(1)) : std::nullopt;
  if (!size || references.epoch() != epoch) return 0;
  notes[0] = entry;
  return 1 + *size;
}

}  // namespace sampler::unwind::hotspot
