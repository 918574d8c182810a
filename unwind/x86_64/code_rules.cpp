#include "unwind/code_rules.h"

#include "symbols/pe/unwind_codes.h"
#include "unwind/x86_64/generated_frames.h"
#include "unwind/x86_64/shape_map.h"

namespace sampler::unwind {

struct CodeRules::Shapes : ShapeMap {};

CodeRules::CodeRules(attach::Bytes code, std::uint64_t address, Extent extent) {
  if (code.size() > longest_code) code = {};
  shapes_ = std::make_shared<Shapes>(Shapes{extent == Extent::function ? ShapeMap::of_function(code, address)
                                                                       : ShapeMap::of_stretch(code, address)});
}

std::optional<symbols::FrameRule> CodeRules::rule(std::uint64_t address) const {
  const FrameShape* shape = shapes_->find(address);
  return shape != nullptr ? shape->native_rule() : std::nullopt;
}

// A frame pointer is trusted only where the function's own instructions show that it has set one.
std::optional<symbols::FrameRule> CodeRules::generated_rule(attach::Bytes code, std::uint64_t offset) const {
  if (const FrameShape* shape = shapes_->find(offset)) return unwind::generated_rule(*shape);
  const FrameShape body = shape_from_prologue(code, offset);
  return has_frame_pointer(body) ? unwind::generated_rule(body) : std::nullopt;
}

std::optional<std::uint64_t> CodeRules::frame_size(std::uint64_t address) const {
  const FrameShape* shape = shapes_->find(address);
  if (shape == nullptr || !shape->sp || !shape->fp || *shape->sp < *shape->fp) return std::nullopt;
  return *shape->sp - *shape->fp;
}

std::size_t CodeRules::size() const { return shapes_->size(); }

std::optional<symbols::FrameRule> rule_in_epilogue(attach::Bytes function, std::uint64_t offset) {
  return symbols::epilogue_rule(function, offset);
}

}  // namespace sampler::unwind
