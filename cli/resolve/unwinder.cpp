#include "cli/resolve/unwinder.h"

namespace sampler::cli {
namespace {

using attach::RawSample;
using unwind::WalkEnd;

void learn_from_own_copy(const unwind::Walk& walk, UnwoundSample& sample) {
  const attach::Snapshot& snapshot = sample.raw.snapshot;
  attach::Feedback::ForThread& feedback = *sample.raw.feedback;
  const std::uint64_t sp = snapshot.registers.sp();
  if (walk.end == WalkEnd::missing_register) feedback.ask_for_registers(sp);
  if (walk.last_piece == nullptr) return;
  const attach::StackPiece& piece = *walk.last_piece;
  const bool is_first_piece = &piece == snapshot.stack.data();
  feedback.learn(piece, walk.read_end, walk.end == WalkEnd::root);
  sample.needed = is_first_piece ? walk.read_end - std::min(sp, walk.read_end) : UnwoundSample::other_stack;
  if (sample.needed > feedback.event_reach()) feedback.note_need_of_stop(snapshot.time);
  // Copies grow on need. One that was too short may give its weight to the next whole stack.
  const bool can_grow = walk.read_end <= std::min(piece.region_end, piece.address + attach::max_stack_bytes);
  if (walk.read_end > piece.end() && can_grow && is_first_piece && !sample.raw.wait_info) {
    sample.needed.reset();
    sample.truncated_at = piece.end() - std::min(sp, piece.end());
  }
}

void learn_from_event(const unwind::Walk& walk, UnwoundSample& sample) {
  const RawSample& raw = sample.raw;
  const bool was_short = walk.end == WalkEnd::outside_snapshot;
  if (was_short && raw.source == RawSample::Source::event_for_stop) {
    raw.feedback->note_need_of_stop(raw.snapshot.time);
    sample.truncated_at = raw.snapshot.stack.front().bytes.size();
  }
  if (!raw.snapshot.notes.empty())
    raw.feedback->note_walk_of_copy(raw.snapshot.time, walk.end != WalkEnd::runtime_unread);
  // One that BPF has made longer may stand in for those that were too short.
  if (walk.end == WalkEnd::root && walk.last_piece != nullptr &&
      walk.last_piece->bytes.size() > attach::max_event_stack_bytes)
    sample.needed = walk.read_end - std::min(raw.snapshot.registers.sp(), walk.read_end);
  // If a copy was too short, the next ones are kept whole.
  if (walk.last_piece != nullptr && (walk.end == WalkEnd::root || was_short)) raw.feedback->learn_root(walk.root());
}

void give_feedback(const unwind::Walk& walk, UnwoundSample& sample) {
  const RawSample& raw = sample.raw;
  raw.source == RawSample::Source::own_copy ? learn_from_own_copy(walk, sample) : learn_from_event(walk, sample);
  if (walk.wants_stop) raw.feedback->note_need_of_stop(raw.snapshot.time);
  if (walk.came_late) raw.feedback->note_late_walk(raw.snapshot.time);
}

void drop_copies(attach::Snapshot& snapshot) {
  snapshot.stack.clear();
  // The first word of each says all that is still of use.
  for (attach::CaptureNotes& notes : snapshot.notes) notes.words = std::vector{notes.words.front()};
}

// Another core has made the copy, and a walk would wait for its lines one after another.
void prefetch_stack(const attach::Snapshot& snapshot) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t most = 16U << 10;
  if (snapshot.stack.empty()) return;
  const std::vector<std::uint8_t>& bytes = snapshot.stack.front().bytes;
  for (std::size_t at = 0; at < std::min(bytes.size(), most); at += cache_line) __builtin_prefetch(&bytes[at]);
}

}  // namespace

bool Unwinder::follow(const std::shared_ptr<const attach::MemoryMap>& code) {
  if (code == code_) return false;
  const unwind::RuntimeContext& context = runtimes_.context();
  space_ = symbols::AddressSpace(context.process, *code, context.modules, space_);
  code_ = code;
  runtimes_.detect(space_);
  return true;
}

void Unwinder::catch_up(attach::Time now) {
  caught_up_ = now;
  runtimes_.catch_up(space_);
}

unwind::Walk Unwinder::walk(const attach::Snapshot& snapshot, unwind::Frames& frames) {
  return unwind::unwind(snapshot, space_, rules_, frames, runtimes_.steppers());
}

UnwoundSample Unwinder::unwind(RawSample raw, WaitNames& waits) {
  UnwoundSample sample = {std::move(raw)};
  if (sample.raw.kind == RawSample::Kind::new_stack) {
    prefetch_stack(sample.raw.snapshot);
    const unwind::Walk result = walk(sample.raw.snapshot);
    sample.stack = {Stack::Kind::unwound, result.end, frames_};
    give_feedback(result, sample);
    drop_copies(sample.raw.snapshot);
  }
  if (sample.raw.wait_info) sample.waits_on = waits.object_of(*sample.raw.wait_info, *runtimes_.context().process);
  sample.raw.label = runtimes_.with_full_name(sample.raw.label);
  return sample;
}

}  // namespace sampler::cli
