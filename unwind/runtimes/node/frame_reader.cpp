#include "unwind/runtimes/node/frame_reader.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

// `at` is an offset in the copy of the stack.
bool may_be_frame(const attach::CapturedThread& thread, std::uint64_t at) {
  constexpr std::uint64_t most_arguments = 1U << 20;
  const std::uint64_t outer = word_in(thread.stack, at) - thread.sp;
  return outer > at && outer < thread.stack.size() && is_object(word_in(thread.stack, at - function_slot)) &&
         is_object(word_in(thread.stack, at - context_or_type_slot)) &&
         static_cast<std::uint32_t>(word_in(thread.stack, at - argument_count_slot)) <= most_arguments;
}

}  // namespace

// On the way in, `addresses_` has `count` functions, and the `shared` of each entry is a place among them.
void FrameReader::resolve(const attach::Process& process, std::span<std::uint64_t> entries, std::size_t count) {
  const std::span addresses = std::span(addresses_).first(count);
  for (std::uint64_t& address : addresses) address += layout_.function_shared - 1;
  process.read_each(addresses, {reinterpret_cast<std::uint8_t*>(shared_.data()), 8 * count});
  for (std::size_t index = 0; index < count; ++index)
    addresses[index] = is_object(shared_[index]) ? shared_[index] - 1 : 0;
  process.read_each(addresses, std::span(contents_).first(count * shared_size));
  const auto contents_of = [&](std::size_t index) {
    return std::span(contents_).subspan(index * shared_size, shared_size);
  };
  for (std::size_t index = 0; index < count; ++index)
    addresses[index] = script_id_address(layout_, contents_of(index));
  process.read_each(addresses, {reinterpret_cast<std::uint8_t*>(script_ids_.data()), 8 * count});
  for (std::size_t at = 0; at < entries.size(); at += entry_size) {
    const std::uint64_t index = entries[at + shared];
    entries[at + shared] = shared_[index];
    entries[at + mark] = mark_of(layout_, shared_[index], contents_of(index), script_ids_[index]);
  }
}

// A function that runs only briefly may be freed before it is read. Each costs some reads, once; those past the
// limit get 0. The kernel's copy has no names.
void FrameReader::hash_names(const attach::CapturedThread& thread, std::span<std::uint64_t> entries) {
  const Heap heap(thread.process, layout_);
  int left = thread.copy != nullptr ? 0 : 6;
  for (std::size_t at = 0; at < entries.size(); at += entry_size) {
    HashedName& known = hashed_[entries[at + mark] % hashed_.size()];
    if (known.mark != entries[at + mark] && is_object(entries[at + shared]) && left-- > 0)
      known = {entries[at + mark], name_hash_of(heap, entries[at + shared])};
    entries[at + name_hash] = known.mark == entries[at + mark] ? known.hash : 0;
  }
}

// From the page of one of the outermost functions. Not every entry is a frame.
std::uint64_t FrameReader::find_counter(const attach::CapturedThread& thread,
                                        std::span<const std::uint64_t> entries) {
  constexpr int most_tries = 4;
  std::size_t at = entries.size();
  for (int tries = 0; layout_.collections && tries < most_tries && at > 0;) {
    at -= entry_size;
    if (!is_object(entries[at + shared])) continue;
    ++tries;
    const std::uint64_t function = word_in(thread.stack, entries[at + frame] - thread.sp - function_slot);
    KnownCounter& known = counters_[static_cast<std::size_t>(thread.inner_id) % counters_.size()];
    if (known.thread == thread.inner_id && known.function == function) return known.address;
    if (const std::uint64_t counter = layout_.collections->address_for(thread.process, function)) {
      known = {thread.inner_id, function, counter};
      return counter;
    }
  }
  return 0;
}

// rbp cannot be followed through the C library, so every place that looks like a frame is noted. The walk picks the
// true ones.
std::size_t FrameReader::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  const Deoptimisation removed = deoptimiser.find(thread);
  std::size_t used = header_size;
  std::size_t first = header_size;
  std::size_t count = 0;
  for (std::uint64_t at = argument_count_slot + (0 - thread.sp) % 8;
       at < thread.stack.size() && used + entry_size <= notes.size(); at += 8) {
    const bool is_removed = thread.sp + at == removed.fp;
    if (!is_removed && !may_be_frame(thread, at)) continue;
    const std::uint64_t function = is_removed ? removed.function : word_in(thread.stack, at - function_slot);
    if (count == most_at_once) {
      resolve(thread.process, notes.subspan(first, used - first), std::exchange(count, 0));
      first = used;
    }
    const auto index = static_cast<std::size_t>(
        std::find(addresses_.begin(), addresses_.begin() + count, function) - addresses_.begin());
    if (index == count) addresses_[count++] = function;
    notes[used + frame] = thread.sp + at;
    notes[used + shared] = index;
    used += entry_size;
  }
  if (used == header_size) return 0;
  resolve(thread.process, notes.subspan(first, used - first), count);
  const std::span entries = notes.subspan(header_size, used - header_size);
  hash_names(thread, entries);
  notes[collection_counter] = find_counter(thread, entries);
  notes[era] = era_at(thread.process, notes[collection_counter]);
  std::ranges::copy(std::array{removed.sp, removed.fp, removed.callers_sp, removed.callers_fp, removed.callers_pc},
                    &notes[deoptimiser_sp]);
  return used;
}

}  // namespace sampler::unwind::node
