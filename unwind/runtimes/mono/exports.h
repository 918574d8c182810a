#pragma once

#include <optional>
#include <vector>

#include "attach/target/process.h"
#include "symbols/address_space.h"

namespace sampler::unwind::mono {

// What the instructions of the runtime's public functions give away. They are read, never run.
class Exports {
 public:
  explicit Exports(const symbols::MappedCode& runtime) : runtime_(runtime) {}

  // Of a function that returns a field of its argument.
  std::optional<std::uint64_t> field_offset(std::string_view getter) const;

  // Of a function that returns a variable, or one that begins by taking its address: where that is in the process.
  std::optional<std::uint64_t> variable(std::string_view getter) const;

  // The variables that a function loads with this instruction, given up to its operand.
  std::vector<std::uint64_t> variables_loaded(std::string_view function,
                                              std::initializer_list<std::uint8_t> load) const;

 private:
  std::pair<std::uint64_t, attach::Bytes> body_of(std::string_view function) const;

  symbols::MappedCode runtime_;
};

}  // namespace sampler::unwind::mono
