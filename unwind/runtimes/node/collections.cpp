#include "unwind/runtimes/node/collections.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/node/engine_functions.h"
#include "unwind/runtimes/node/operands.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

attach::Bytes instructions_of(symbols::Module& engine, std::string_view name) {
  const auto range = find_function(engine, name);
  return range ? symbols::slice(engine.code_at(range->start), 0, range->end - range->start) : attach::Bytes();
}

}  // namespace

std::optional<CollectionCounter> CollectionCounter::find(symbols::Module& engine) {
  const auto offset = only_increment(instructions_of(engine, "_ZN2v88internal4Heap11MarkCompactEv"));
  const attach::Bytes from_object =
      instructions_of(engine, "_ZN2v88internal35IsolateFromNeverReadOnlySpaceObjectEm");
  CollectionCounter counter = {mask_in(from_object), {}, offset.value_or(0)};
  std::vector<std::uint64_t> loads = loads_in(from_object);
  // A shared library may make a call for that.
  if (loads.empty()) loads = loads_in(instructions_of(engine, "_ZN2v88internal11MemoryChunk7GetHeapEv"));
  if (!offset || counter.page_mask == 0 || loads.empty() || loads.size() > counter.to_heap.size())
    return std::nullopt;
  std::ranges::copy(loads, counter.to_heap.begin());
  return counter;
}

std::uint64_t CollectionCounter::address_for(const attach::Process& process, std::uint64_t object) const {
  std::uint64_t heap = word_at(process, (object & page_mask) + to_heap[0]);
  if (to_heap[1] != 0 && may_be_pointer(heap)) heap = word_at(process, heap + to_heap[1]);
  return may_be_pointer(heap) ? heap + offset : 0;
}

std::uint64_t era_at(const attach::Process& process, std::uint64_t counter) {
  const auto count = counter != 0 ? process.read_value<std::uint32_t>(counter) : std::nullopt;
  return count ? mix({counter, *count}) : 0;
}

}  // namespace sampler::unwind::node
