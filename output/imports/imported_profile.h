#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "output/profile/allowance.h"
#include "output/profile/interner.h"

namespace sampler::output {

// Gathers another tool's profile. Each part is kept once, and its text is made printable. Each `add_` throws Error
// past a limit.
class ImportedProfile {
 public:
  explicit ImportedProfile(const Allowance& allowance) : allowance_(allowance) {}

  Index add_module(std::string_view path);
  Index add_function(Function function);
  const Function& function(Index index) const { return functions_.items()[index]; }
  Index add_location(Location location);
  Index add_labels(Labels labels);
  // `locations` start at the leaf. If there are none, the stack is `[unsampled]`.
  void add_stack(std::span<const Index> locations, Index labels, std::uint64_t samples, Weight weight);

  Profile take(Measure measure, Weight period);

 private:
  template <typename Item>
  Index intern(Interner<Item>& items, Item item, std::size_t bytes);

  Allowance allowance_;
  Interner<Mapping> mappings_;
  Interner<Function> functions_;
  Interner<Location> locations_;
  Interner<Labels> label_sets_;
  std::vector<Stack> stacks_;
  std::unordered_map<std::u32string, std::size_t> places_;  // by locations and labels
  std::size_t frames_ = 0;
  Weight weight_ = 0;
};

}  // namespace sampler::output
