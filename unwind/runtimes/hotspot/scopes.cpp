#include "unwind/runtimes/hotspot/scopes.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::uint64_t longest_loop = 2048;

}  // namespace

// Each scope gives that of its caller, its method's place in the metadata, and its bytecode plus one.
Scopes::Sources Scopes::read(const Blob& blob, std::uint32_t scope) {
  constexpr std::size_t deepest = 256;
  Sources sources;
  while (scope != 0 && sources.size() < deepest) {
    symbols::ByteReader reader(blob.scopes, scope);
    scope = read_packed(reader, layout_);
    const auto method =
        methods_.find(word_at(process_, blob.metadata + 8 * (std::uint64_t{read_packed(reader, layout_)} - 1)));
    const std::int64_t bytecode = std::int64_t{read_packed(reader, layout_)} - 1;
    if (!reader.ok() || !method) return unreadable();
    since_ = std::max(since_, method->since);
    sources.push_back(method->at(std::max<std::int64_t>(bytecode, 0)));
  }
  if (scope != 0 || (!sources.empty() && sources.back().system_name != blob.method->source.system_name))
    return unreadable();
  return sources;
}

Scopes::Sources Scopes::unreadable() {
  since_ = attach::Time::max();
  return {};
}

Scopes::Sources Scopes::common_to(const Blob& blob, Points points) {
  if (points.empty()) return {};
  const auto is_same = [](const symbols::SourceFrame& a, const symbols::SourceFrame& b) {
    return a.system_name == b.system_name && a.line == b.line;
  };
  Sources sources = read(blob, points.front().scope);
  for (const Blob::Point& point : points.subspan(1)) {
    const Sources other = read(blob, point.scope);
    auto [ours, theirs] = std::mismatch(sources.rbegin(), sources.rend(), other.rbegin(), other.rend(), is_same);
    if (ours != sources.rend() && theirs != other.rend() && ours->system_name == theirs->system_name)
      (ours++)->line = 0;
    sources.erase(sources.begin(), ours.base());
  }
  return sources;
}

bool Scopes::has_poll(Points points) const {
  return std::ranges::any_of(points, [&](const Blob::Point& point) {
    return starts_with_poll(value_at<std::array<std::uint8_t, 4>>(process_, point.start));
  });
}

// C2 takes the poll out of a counted loop, and puts it just after the jump back that ends at `end`. That poll is
// another loop's if a later jump goes back to it.
Scopes::Points Scopes::poll_after_loop(const Blob& blob, std::uint64_t end) {
  constexpr std::uint64_t farthest_poll = 32;
  const auto next = symbols::first_above(blob.points, end - 1);
  if (next == blob.points.end() || next->start - end > farthest_poll || !has_poll({next, 1})) return {};
  const std::vector<std::uint8_t> code = process_.read_bytes(end, std::min(blob.end - end, longest_loop));
  for (std::uint64_t at = end; at < end + code.size();) {
    const auto instruction = instruction_in(attach::Bytes(code).subspan(at - end), at);
    if (at < next->start && (!instruction || instruction->flow != Instruction::Flow::next)) return {};
    if (!instruction) break;
    if (instruction->target >= end && instruction->target <= next->start) return {};
    at = instruction->end;
  }
  return {next, 1};
}

// Those of the smallest loop around `pc` that polls. A jump back with no poll may come from a slow path.
Scopes::Points Scopes::points_of_loop(const Blob& blob, std::uint64_t pc) {
  constexpr std::size_t most_points = 16;
  const std::vector<std::uint8_t> code = process_.read_bytes(pc, std::min(blob.end - pc, longest_loop));
  for (std::uint64_t at = pc; at < pc + code.size();) {
    const auto instruction = instruction_in(attach::Bytes(code).subspan(at - pc), at);
    if (!instruction) break;
    at = instruction->end;
    if (instruction->flow == Instruction::Flow::call || !instruction->target || *instruction->target > pc) continue;
    const Points points(symbols::first_above(blob.points, *instruction->target - 1),
                        symbols::first_above(blob.points, at));
    if (points.size() > most_points) break;
    if (has_poll(points)) return points;
    if (!points.empty() || instruction->flow != Instruction::Flow::branch) continue;
    if (const Points poll = poll_after_loop(blob, at); !poll.empty()) return poll;
  }
  return {};
}

// Unless the compiler has marked every change, only what the points around have in common is certain.
std::optional<Scopes::Sources> Scopes::at(const Blob& blob, std::uint64_t pc, bool is_return_address,
                                          attach::Time time) {
  since_ = attach::Time::min();
  const auto next = symbols::first_above(blob.points, is_return_address ? pc - 1 : pc);
  const Points around(next - (next != blob.points.begin() ? 1 : 0), next + (next != blob.points.end() ? 1 : 0));
  Sources sources;
  if ((is_return_address && blob.has_point_at(pc)) || layout_.has_exact_scopes) {
    if (next != blob.points.end()) sources = read(blob, next->scope);
  } else {
    if (around.size() == 2) sources = common_to(blob, around);
    if (Sources in_loop = has_poll(around) ? common_to(blob, points_of_loop(blob, pc)) : Sources();
        in_loop.size() > sources.size())
      sources = std::move(in_loop);
  }
  if (since_ > time) return std::nullopt;
  return sources.empty() ? Sources{blob.method->source} : sources;
}

}  // namespace sampler::unwind::hotspot
