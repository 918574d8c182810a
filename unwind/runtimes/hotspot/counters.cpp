#include "unwind/runtimes/hotspot/counters.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

bool Counters::catch_up() {
  constexpr std::size_t most_bytes = 64U << 10;
  const auto& field = layout_.counters;
  const auto count = process_.read_value<std::uint32_t>(layout_.counter_memory + field.count);
  if (!count || std::exchange(count_, *count) == *count) return false;
  const std::vector<std::uint8_t> bytes = process_.read_bytes(layout_.counter_memory, most_bytes);
  const auto number_at = [&](std::uint64_t at) { return attach::ByteReader(bytes, at).read<std::uint32_t>(); };
  for (std::uint64_t at = number_at(field.first); number_at(at + field.size) != 0;
       at += number_at(at + field.size)) {
    addresses_[std::string(attach::text_at(bytes, at + number_at(at + field.name)))] =
        layout_.counter_memory + at + number_at(at + field.value);
  }
  return true;
}

std::uint64_t Counters::address_of(const std::string& name) const {
  const auto found = addresses_.find(name);
  return found != addresses_.end() ? found->second : 0;
}

}  // namespace sampler::unwind::hotspot
