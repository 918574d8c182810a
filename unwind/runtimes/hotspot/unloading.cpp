#include "unwind/runtimes/hotspot/unloading.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

void Unloading::find_counters() {
  if (!all_.catch_up()) return;
  counters_.clear();
  for (const int collector : {1, 2}) {
    // Nothing new is loaded or compiled until a pause has ended. Shenandoah notes that end too late.
    counters_.push_back(all_.of_collector(collector, "lastExitTime"));
    if (layout_.flags.contains("UseShenandoahGC")) counters_.push_back(all_.of_collector(collector, "invocations"));
  }
  // The G1 of JDK 8 does not count its concurrent cycles.
  if (layout_.version == 8) counters_.push_back(all_.address_of("java.cls.unloadedClasses"));
  std::erase(counters_, 0);
  if (layout_.version <= 11) safepoint_counter_ = all_.address_of("sun.rt.safepoints");
}

attach::Time Unloading::look() {
  if (counters_.size() < 2) find_counters();
  using Addresses = std::span<const std::uint64_t>;
  std::uint64_t sum = 0;
  for (const std::uint64_t counter :
       counters_.empty() ? Addresses(&layout_.collections, 1) : Addresses(counters_)) {
    const auto count = process_.read_value<std::uint32_t>(counter);
    // A process that has exited frees no more.
    if (!count) return quiet_since();
    sum += *count;
  }
  no_code_freed_.note(sum);
  return quiet_since();
}

// Until JDK 11 each of the sweeper's rounds begins at a safepoint, and it needs several to free a method that ran.
attach::Time Unloading::look_at_code() {
  const attach::Time unloaded = look();
  const std::uint64_t fewest_rounds = layout_.version == 8 ? 3 : 2;
  const std::uint64_t count = safepoint_counter_ != 0 ? word_at(process_, safepoint_counter_) : 0;
  if (count > safepoints_.back().count) safepoints_.push_back({count, attach::Clock::now()});
  while (safepoints_.back().count - safepoints_.front().count >= fewest_rounds) safepoints_.pop_front();
  return std::max(unloaded, safepoints_.front().first_seen);
}

}  // namespace sampler::unwind::hotspot
