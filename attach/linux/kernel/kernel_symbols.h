#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sampler::attach {

// The names of the kernel's functions.
class KernelSymbols {
 public:
  static constexpr std::string_view unknown = "[kernel]";

  // Read once, and kept until this program ends. Null if the addresses are hidden.
  static const KernelSymbols* of_this_machine();

  // From the text of /proc/kallsyms.
  explicit KernelSymbols(std::string_view text);

  bool is_empty() const { return symbols_.empty(); }
  std::string_view name_at(std::uint64_t address) const;

 private:
  struct Symbol {
    std::uint64_t address = 0;
    std::uint32_t name = 0;    // in `names_`
    std::uint16_t length = 0;  // 0 for what is no function, and so only ends the one before it
    bool is_in_module = false;
  };

  std::vector<Symbol> symbols_;
  std::string names_;
};

}  // namespace sampler::attach
