#include "unwind/code_rules.h"

#include <deque>
#include <vector>

#include "symbols/byte_reader.h"
#include "unwind/arm64/frame_shape.h"

namespace sampler::unwind {
namespace {

using Flow = Effect::Flow;

constexpr std::uint64_t instruction_size = 4;

Effect effect_at(attach::Bytes code, std::uint64_t index, const FrameShape& before) {
  return effect_of(symbols::ByteReader(code, index * instruction_size).read<std::uint32_t>(), before);
}

// What follows a call is looked at last, and never contradicts: the callee may be one that does not return.
std::vector<std::optional<FrameShape>> explore(attach::Bytes code) {
  struct Way {
    std::uint64_t index = 0;
    FrameShape shape;
    bool follows_call = false;
  };
  std::vector<std::optional<FrameShape>> shapes(code.size() / instruction_size);
  for (std::deque<Way> ways(1); !ways.empty();) {
    const Way way = ways.front();
    ways.pop_front();
    if (way.index >= shapes.size()) continue;
    if (const auto& known = shapes[way.index]) {
      if (!way.follows_call && (known->sp != way.shape.sp && known->fp != way.shape.fp)) return {};
      continue;
    }
    shapes[way.index] = way.shape;
    const Effect effect = effect_at(code, way.index, way.shape);
    if (effect.flow == Flow::call) ways.push_back({way.index + 1, effect.after, true});
    if (effect.flow == Flow::branch || effect.flow == Flow::jump)
      ways.push_front({way.index + effect.distance, effect.after});
    if (effect.flow == Flow::branch || effect.flow == Flow::next) ways.push_front({way.index + 1, effect.after});
  }
  return shapes;
}

}  // namespace

struct CodeRules::Shapes {
  std::uint64_t start = 0;
  std::vector<std::optional<FrameShape>> before;

  std::optional<FrameShape> at(std::uint64_t address) const {
    return (address - start) / instruction_size < before.size() ? before[(address - start) / instruction_size]
                                                                : std::nullopt;
  }
};

CodeRules::CodeRules(attach::Bytes code, std::uint64_t address, Extent extent) {
  if (code.size() > longest_code || extent != Extent::function) code = {};
  shapes_ = std::make_shared<Shapes>(Shapes{address, explore(code)});
}

std::optional<symbols::FrameRule> CodeRules::rule(std::uint64_t address) const {
  const auto shape = shapes_->at(address);
  return shape ? shape->rule() : std::nullopt;
}

std::optional<symbols::FrameRule> CodeRules::generated_rule(attach::Bytes /*code*/, std::uint64_t offset) const {
  auto shape = shapes_->at(offset);
  if (shape && shape->fp) shape->sp.reset();
  return shape ? shape->rule() : std::nullopt;
}

std::optional<std::uint64_t> CodeRules::frame_size(std::uint64_t address) const {
  const auto shape = shapes_->at(address);
  if (!shape || !shape->sp || !shape->fp || *shape->sp < *shape->fp) return std::nullopt;
  return *shape->sp - *shape->fp;
}

std::size_t CodeRules::size() const { return shapes_->before.size(); }

std::optional<symbols::FrameRule> stub_rule(attach::Bytes code) {
  for (std::uint64_t index = 0; index < code.size() / instruction_size; ++index) {
    const Effect effect = effect_at(code, index, {});
    if (effect.after != FrameShape() || (effect.flow != Flow::next && effect.flow != Flow::leaves)) break;
    if (effect.flow == Flow::leaves) return FrameShape().rule();
  }
  return std::nullopt;
}

std::optional<symbols::FrameRule> rule_in_epilogue(attach::Bytes /*function*/, std::uint64_t /*offset*/) {
  return std::nullopt;
}

}  // namespace sampler::unwind
