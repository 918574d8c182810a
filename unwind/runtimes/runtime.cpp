#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

const symbols::MappedCode* claim_module(const symbols::AddressSpace& space,
                                        const std::function<bool(symbols::Module&)>& is_runtime) {
  const symbols::MappedCode* code = space.find_module(is_runtime);
  if (code != nullptr) code->module->set_kind(symbols::CodeKind::runtime);
  return code;
}

void RuntimeReport::append(const RuntimeReport& later) {
  names.insert(later.names.begin(), later.names.end());
  shown.insert(later.shown.begin(), later.shown.end());
  hidden_inlining.insert(later.hidden_inlining.begin(), later.hidden_inlining.end());
  knows_collections |= later.knows_collections;
  has_events |= later.has_events;
  for (std::size_t generation = 0; generation < collections.size(); ++generation)
    collections[generation] += later.collections[generation];
  paused += later.paused;
  longest_pause = std::max(longest_pause, later.longest_pause);
  for (const auto& [type, count] : later.exceptions) exceptions[type] += count;
  allocated_bytes += later.allocated_bytes;
  contentions += later.contentions;
  contended += later.contended;
  unheard += later.unheard;
  lost_events += later.lost_events;
  rejected_records += later.rejected_records;
  problems.insert(later.problems.begin(), later.problems.end());
}

}  // namespace sampler::unwind
