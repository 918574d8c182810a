#include "unwind/runtimes/hotspot/unloading.h"

#include <map>

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

// The VM adds its counters as it starts.
void Unloading::find_counters() {
  constexpr std::size_t most_counter_bytes = 64U << 10;
  const auto& field = layout_.counters;
  const auto count = value_at<std::uint32_t>(process_, layout_.counter_memory + field.count);
  if (std::exchange(entry_count_, count) == count) return;
  const std::vector<std::uint8_t> bytes = process_.read_bytes(layout_.counter_memory, most_counter_bytes);
  const auto number_at = [&](std::uint64_t at) { return symbols::ByteReader(bytes, at).read<std::uint32_t>(); };
  std::map<std::string, std::uint64_t> offsets;
  for (std::uint64_t at = number_at(field.first); number_at(at + field.size) != 0; at += number_at(at + field.size))
    offsets[std::string(symbols::text_at(bytes, at + number_at(at + field.name)))] =
        at + number_at(at + field.value);
  if (offsets.empty()) return;
  counters_.clear();
  // Collector 0 is that of the young generation; 1 and 2 are for full collections and concurrent cycles.
  for (const std::string collector : {"sun.gc.collector.1.", "sun.gc.collector.2."}) {
    const auto add = [&](const char* name) {
      if (const std::uint64_t offset = offsets[collector + name])
        counters_.push_back(layout_.counter_memory + offset);
    };
    // Nothing new is loaded or compiled until a pause has ended. Shenandoah notes that end too late.
    add("lastExitTime");
    if (symbols::text_at(bytes, offsets[collector + "name"]).starts_with("Shenandoah")) add("invocations");
  }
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

}  // namespace sampler::unwind::hotspot
