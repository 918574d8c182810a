#include "unwind/x86_64/shape_map.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "symbols/byte_reader.h"

namespace sampler::unwind {

using Flow = Effect::Flow;

class ShapeMap::Explorer {
 public:
  Explorer(attach::Bytes code, std::uint64_t address, Instructions& known)
      : code_(code), range_{address, address + code.size()}, known_(known) {}

  // What following the code from one place has shown.
  struct Trail {
    Instructions found;
    bool is_consistent = true;
    bool is_confirmed = false;  // it returned, or joined known code, with the right sp
    bool loses_frame = false;   // it returned where neither sp nor rbp was known, as V8 does to drop arguments
  };

  Trail follow(std::uint64_t start, const FrameShape& shape) {
    Trail trail;
    // A call may never return, and what follows it then belongs to another path. So those paths come last.
    std::deque<Edge> edges = {{start, shape, false}};
    while (!edges.empty() && trail.is_consistent && budget_ > 0) {
      --budget_;
      Edge edge = edges.front();
      edges.pop_front();
      if (!range_.contains(edge.to) || !arrive(edge, trail)) continue;
      const auto effect = decode(edge.to, edge.shape);
      if (!effect) continue;
      trail.found[edge.to] = {effect->end, edge.shape};
      leave(*effect, edges, trail);
    }
    trail.is_consistent = trail.is_consistent && edges.empty();
    return trail;
  }

  void keep(Trail& trail) {
    // Code that does not come back to its frame may have left for another stack.
    if (!trail.is_confirmed || trail.loses_frame) {
      for (auto& [address, instruction] : trail.found) instruction.before.copies = {};
    }
    known_.merge(trail.found);
  }

  // Calls `visit` for each place that no known instruction covers and that is not padding.
  template <typename Visit>
  void for_each_unreached(const Visit& visit) {
    for (std::uint64_t address = range_.start; address < range_.end && budget_ > 0;) {
      const auto effect = known_.contains(address) ? std::nullopt : decode(address, {});
      const std::uint64_t tried_until = effect && effect->flow != Flow::padding ? visit(address) : 0;
      const auto known = known_.find(address);
      address = std::max(known != known_.end() ? known->second.end
                         : effect              ? effect->end
                                               : address + 1,
                         tried_until);
    }
  }

  // The shape at its `switch`, whose cases no direct branch reaches.
  const std::optional<FrameShape>& at_computed_jump() const { return at_computed_jump_; }

 private:
  struct Edge {
    std::uint64_t to = 0;
    FrameShape shape;
    bool after_call = false;
  };

  std::optional<Effect> decode(std::uint64_t address, const FrameShape& shape) {
    const auto [entry, is_new] = decoded_.try_emplace(address);
    if (is_new) entry->second = decoder_.read(code_.subspan(address - range_.start), address);
    return entry->second ? std::optional(effect_of(*entry->second, shape)) : std::nullopt;
  }

  // False if there is nothing new to learn from going on.
  bool arrive(Edge& edge, Trail& trail) const {
    if (const auto known = known_.find(edge.to); known != known_.end()) {
      const FrameShape& there = known->second.before;
      if (edge.after_call || !there.sp || !edge.shape.sp) return false;
      (there.sp == edge.shape.sp ? trail.is_confirmed : trail.is_consistent) = there.sp == edge.shape.sp;
      return false;
    }
    const auto seen = trail.found.find(edge.to);
    if (seen == trail.found.end()) return true;
    if (edge.after_call && seen->second.before.sp != edge.shape.sp && edge.shape.sp) return false;
    edge.shape = edge.shape.common_with(seen->second.before);
    return edge.shape != seen->second.before || edge.shape.copies != seen->second.before.copies;
  }

  void leave(const Effect& effect, std::deque<Edge>& edges, Trail& trail) {
    const FrameShape& shape = effect.after;
    if ((effect.flow == Flow::branch || effect.flow == Flow::jump) && effect.target)
      edges.push_front({*effect.target, shape});
    if (effect.flow == Flow::next || effect.flow == Flow::padding || effect.flow == Flow::branch)
      edges.push_front({effect.end, shape});
    if (effect.flow == Flow::call) edges.push_back({effect.end, shape, true});
    // A tail call jumps too, but with the frame taken down.
    if (effect.flow == Flow::computed_jump &&
        (!at_computed_jump_ || at_computed_jump_->sp == FrameShape::at_entry)) {
      at_computed_jump_ = shape;
    }
    if (effect.flow == Flow::returns) {
      const bool balanced = shape.sp == FrameShape::at_entry;
      trail.is_confirmed = trail.is_confirmed || balanced;
      trail.loses_frame = trail.loses_frame || (!shape.sp && !shape.fp);
      if (shape.is_outermost || (!balanced && shape.sp)) trail.is_consistent = false;
    }
  }

  InstructionDecoder decoder_;
  // Trails that are rejected can pass the same code dozens of times.
  std::unordered_map<std::uint64_t, std::shared_ptr<const DecodedInstruction>> decoded_;
  attach::Bytes code_;
  symbols::AddressRange range_;
  Instructions& known_;
  std::optional<FrameShape> at_computed_jump_;
  std::size_t budget_ = 8 * code_.size();
};

ShapeMap ShapeMap::of_function(attach::Bytes code, std::uint64_t address) {
  ShapeMap map;
  Explorer explorer(code, address, map.instructions_);
  Explorer::Trail body = explorer.follow(address, {});
  if (!body.is_consistent || (body.loses_frame && !body.is_confirmed)) return map;
  explorer.keep(body);
  if (const std::optional<FrameShape> at_switch = explorer.at_computed_jump()) {
    explorer.for_each_unreached([&](std::uint64_t start) {
      Explorer::Trail branch = explorer.follow(start, *at_switch);
      if (branch.is_consistent && !branch.loses_frame && branch.is_confirmed) explorer.keep(branch);
      return start;
    });
  }
  return map;
}

ShapeMap ShapeMap::of_stretch(attach::Bytes code, std::uint64_t address) {
  ShapeMap map;
  Explorer explorer(code, address, map.instructions_);
  explorer.for_each_unreached([&](std::uint64_t start) {
    Explorer::Trail trail = explorer.follow(start, {});
    // Unreached code may be a case of a `switch` as well as a function. One that never returns must have a
    // prologue.
    const auto saves_register = [](const auto& entry) {
      return std::ranges::any_of(entry.second.before.callee_saved, [](std::int32_t place) { return place > 0; });
    };
    const bool is_first = start == address;
    const bool is_function = trail.is_confirmed || is_first || std::ranges::any_of(trail.found, saves_register);
    // The rest of a rejected piece is no start either.
    std::uint64_t end = start;
    for (auto next = trail.found.find(end); next != trail.found.end(); next = trail.found.find(end))
      end = next->second.end;
    if (trail.is_consistent && !trail.loses_frame && is_function) explorer.keep(trail);
    return end;
  });
  return map;
}

const FrameShape* ShapeMap::find(std::uint64_t address) const {
  const auto above = instructions_.upper_bound(address);
  if (above == instructions_.begin()) return nullptr;
  const Instruction& instruction = std::prev(above)->second;
  return address < instruction.end ? &instruction.before : nullptr;
}

}  // namespace sampler::unwind
