#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "attach/base/file_bytes.h"
#include "symbols/frame_rule.h"

// Unwind rules for code that has no tables, worked out from its instructions. One file for each CPU has all of
// this.
namespace sampler::unwind {

class CodeRules {
 public:
  static constexpr std::uint64_t longest_code = 256U << 10;

  enum class Extent : std::uint8_t {
    function,
    stretch,  // any number of whole functions, whose starts are not known
  };

  // Code that is longer than the limit, or contradicts itself, gives no rules.
  CodeRules(attach::Bytes code, std::uint64_t address, Extent extent);

  std::optional<symbols::FrameRule> rule(std::uint64_t address) const;

  // For a JIT's function, whose callees may pop their arguments. `code` is what it was made from, at address 0.
  std::optional<symbols::FrameRule> generated_rule(attach::Bytes code, std::uint64_t offset) const;

  // How far the frame pointer is above sp, if the function has one and a frame of fixed size.
  std::optional<std::uint64_t> frame_size(std::uint64_t address) const;

  // In instructions.
  std::size_t size() const;

 private:
  struct Shapes;
  std::shared_ptr<const Shapes> shapes_;
};

// For a thread that is about to run `code`, if that leaves within a few instructions and calls nothing.
std::optional<symbols::FrameRule> stub_rule(attach::Bytes code);
constexpr std::size_t longest_stub = 192;

// For a thread that is about to run the instruction at `offset`, where `generated_rule` may be wrong for that.
std::optional<symbols::FrameRule> rule_in_epilogue(attach::Bytes function, std::uint64_t offset);

}  // namespace sampler::unwind
