#include "unwind/runtimes/hotspot/references.h"

#include <bit>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

using Collector = HeapLayout::Collector;

constexpr unsigned granule_bits = 21;
constexpr unsigned first_z_offset_bits = 42;
constexpr std::uint64_t most_probes = 1024;

// Where ZGC starts to look for an object's entry in a forwarding.
std::uint32_t forwarding_hash(std::uint32_t key) {
  key = ~key + (key << 15);
  key ^= key >> 12;
  key *= 5;
  key ^= key >> 4;
  key *= 2057;
  return key ^ key >> 16;
}

}  // namespace

std::uint64_t References::forwarding_of(std::uint64_t table, std::uint64_t address) const {
  return word_at(process_, table + 8 * ((address & word_at(process_, layout_.z.offset_mask)) >> granule_bits));
}

// An entry has, from the top, the object's index in its old page, its new offset, and a bit that says it is in use.
// An object with no entry has not moved yet.
std::uint64_t References::forwarded(std::uint64_t table, std::uint64_t address) const {
  constexpr unsigned index_shift = 46;
  const std::uint64_t forwarding = forwarding_of(table, address);
  if (forwarding == 0) return address;
  const auto& z = layout_.z;
  const std::uint64_t mask = word_at(process_, z.offset_mask);
  const std::uint64_t index = ((address & mask) - word_at(process_, forwarding + z.start)) >>
                              word_at(process_, forwarding + z.alignment) % 64;
  const std::uint64_t count = word_at(process_, forwarding + z.entry_count);
  const std::uint64_t first = forwarding_hash(static_cast<std::uint32_t>(index));
  for (std::uint64_t probe = 0; probe < std::min(count, most_probes); ++probe) {
    const std::uint64_t entry = word_at(process_, forwarding + z.entries + 8 * ((first + probe) % count));
    if (entry % 2 == 0) return address;
    if (entry >> index_shift == index) return (address & ~mask) | entry % (std::uint64_t{1} << index_shift) >> 1;
  }
  return 0;
}

// In JDK 11 each page that is being emptied has such a table. An entry has the index above the new offset.
std::uint64_t References::forwarded_in_page(std::uint64_t address) const {
  constexpr std::uint64_t is_relocating = 1;
  constexpr std::array<unsigned, 3> alignments = {3, 12, 21};  // by the page's type, which is its first byte
  const auto& z = layout_.z;
  const std::uint64_t offset = address % (std::uint64_t{1} << first_z_offset_bits);
  const std::uint64_t listed = word_at(process_, z.old_table + 8 * (offset >> granule_bits));
  if ((listed & is_relocating) == 0) return offset;
  const std::uint64_t page = listed - is_relocating;
  const std::uint64_t index = (offset - word_at(process_, page + z.start)) >>
                              alignments[value_at<std::uint8_t>(process_, page) % alignments.size()];
  const std::uint64_t count = word_at(process_, page + z.entry_count);
  const std::uint64_t entries = word_at(process_, page + z.entries);
  const std::uint64_t first = forwarding_hash(static_cast<std::uint32_t>(index));
  for (std::uint64_t probe = 0; probe < std::min(count, most_probes); ++probe) {
    const std::uint64_t entry = word_at(process_, entries + 8 * ((first + probe) % count));
    if (entry == UINT64_MAX) break;
    if (entry >> first_z_offset_bits == index) return entry - (index << first_z_offset_bits);
  }
  return offset;
}

// One of bits 12 to 15 is set, and the address starts just above it. Its number has a bit for each generation,
// which differs from the good colour's if that generation has moved objects since.
std::uint64_t References::follow_generational(std::uint64_t reference) const {
  constexpr std::uint64_t remapped = 0xf000;
  constexpr std::uint64_t is_old_to_old = 0x30;
  constexpr int young = 1;
  constexpr int old = 2;
  if (!std::has_single_bit(reference & remapped)) return 0;
  const int colour = std::countr_zero(reference & remapped);
  const std::uint64_t address = reference >> (colour + 1);
  if (reference >> 16 == 0) return 0;
  const int moved = colour ^ std::countr_zero(word_at(process_, layout_.z.colours) & remapped);
  if (moved == 0) return address;
  const bool is_young = moved == young || (moved != old && (reference & is_old_to_old) != is_old_to_old &&
                                           forwarding_of(layout_.z.young_table, address) != 0);
  return forwarded(is_young ? layout_.z.young_table : layout_.z.old_table, address);
}

std::uint64_t References::follow_wide(std::uint64_t reference) const {
  constexpr std::uint64_t is_forwarded = 3;
  if (reference == 0) return 0;
  switch (layout_.collector) {
    case Collector::generational_z: return follow_generational(reference);
    case Collector::first_z:
      if ((reference & word_at(process_, layout_.z.colours)) != 0) reference = forwarded_in_page(reference);
      return reference % (std::uint64_t{1} << first_z_offset_bits) | std::uint64_t{1} << first_z_offset_bits;
    case Collector::z:
      // Each colour is a view of the same heap, so one of them stands for all.
      if ((reference & word_at(process_, layout_.z.colours)) != 0)
        reference = forwarded(layout_.z.old_table, reference);
      if (const std::uint64_t mask = word_at(process_, layout_.z.offset_mask); reference != 0)
        return (reference & mask) | (mask + 1);
      return 0;
    case Collector::shenandoah:
      if (const std::uint64_t mark = word_at(process_, reference); mark % 4 == is_forwarded && mark > 7)
        return mark / 8 * 8;
      break;
    case Collector::moves_in_pauses: break;
  }
  return reference;
}

std::uint64_t References::follow(std::uint64_t reference) const {
  const bool is_narrow = layout_.has_narrow_oops && reference != 0;
  return follow_wide(is_narrow ? layout_.narrow_oop.base + (reference << layout_.narrow_oop.shift % 16)
                               : reference);
}

std::uint64_t References::in_field(std::uint64_t address) const {
  return follow(layout_.has_narrow_oops ? value_at<std::uint32_t>(process_, address) : word_at(process_, address));
}

std::uint64_t References::in_word(std::uint64_t address) const { return follow_wide(word_at(process_, address)); }

std::uint64_t References::in_handle(std::uint64_t address) const { return in_word(word_at(process_, address)); }

std::array<std::uint64_t, 3> References::meanings_on_stack(std::uint64_t reference) const {
  if (layout_.collector != Collector::generational_z || !may_be_pointer(reference)) return {follow_wide(reference)};
  return {reference, forwarded(layout_.z.young_table, reference), forwarded(layout_.z.old_table, reference)};
}

// A pause is counted after it has begun.
std::optional<std::uint64_t> References::epoch() const {
  const auto read = [&] {
    return mix({value_at<std::uint32_t>(process_, layout_.collections.count),
                layout_.z.colours != 0 ? word_at(process_, layout_.z.colours) : 0});
  };
  const std::uint64_t before = read();
  const bool is_paused = value_at<std::uint8_t>(process_, layout_.collections.is_paused) != 0;
  return is_paused || read() != before ? std::nullopt : std::optional(before);
}

}  // namespace sampler::unwind::hotspot
