#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "symbols/module.h"
#include "unwind/frame.h"
#include "unwind/x86_64/shape_map.h"

namespace sampler::unwind {

// What the walk needs to know of one place in a module.
struct Place {
  // What it means to find the address after this place on a stack.
  enum class Return : std::uint8_t {
    invalid,
    after_call,
    planted,  // by the kernel, `makecontext` or Go, and so the start of a function
  };

  std::optional<symbols::FrameRule> rule;
  std::optional<symbols::FrameRule> rule_if_interrupted;  // where that differs
  Return as_return = Return::invalid;
  bool rule_is_derived = false;  // from the instructions, not from a table
  bool ends_walk = false;        // no caller can be trusted, by whatever means it is found
  bool is_root_as_caller = false;
};

// Works out each place once. It holds for every process and moment, as its keys are not addresses.
class RuleCache {
 public:
  // Valid until `trim`.
  const Place& at(symbols::Module& module, std::uint64_t offset);

  // How far rbp is above sp at this place, if its function has a frame pointer and a frame of fixed size.
  std::optional<std::uint64_t> frame_size(symbols::Module& module, std::uint64_t offset);

  // Keeps memory bounded. Call it between walks.
  void trim();

 private:
  Place examine(symbols::Module& module, std::uint64_t offset);
  std::optional<symbols::FrameRule> derive_rule(symbols::Module& module, std::uint64_t offset);
  const FrameShape* shape_at(symbols::Module& module, symbols::AddressRange range, bool is_function,
                             std::uint64_t offset);

  std::unordered_map<Frame, Place, FrameHash> places_;
  std::map<Frame, ShapeMap> shapes_;  // by the start of their code
  std::size_t shape_count_ = 0;
};

}  // namespace sampler::unwind
