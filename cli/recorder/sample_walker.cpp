#include "cli/recorder/sample_walker.h"

namespace sampler::cli {
namespace {

using attach::Sample;
using unwind::WalkEnd;
using namespace std::chrono_literals;

constexpr auto longest_wait = 10s;
constexpr auto tending_interval = 25ms;

void learn_from(const unwind::Walk& walk, WalkedSample& walked) {
  const attach::Snapshot& snapshot = walked.sample.snapshot;
  attach::StackHints& hints = walked.sample.link->hints;
  const std::uint64_t sp = snapshot.registers.sp();
  if (walk.end == WalkEnd::missing_register) hints.ask_for_registers(sp);
  if (walk.last_piece == nullptr) return;
  hints.learn(*walk.last_piece, walk.read_end, walk.end == WalkEnd::root);
  walked.needed = walk.last_piece == snapshot.stack.data() ? walk.read_end - std::min(sp, walk.read_end)
                                                           : WalkedSample::other_stack;
  if (walked.needed > attach::max_event_stack_bytes) hints.note_need_of_stop(snapshot.time);
  // Copies grow on need. One that was too short may give its weight to the next whole stack.
  const attach::StackPiece& piece = *walk.last_piece;
  const bool can_grow = walk.read_end <= std::min(piece.region_end, piece.address + attach::max_stack_bytes);
  if (walk.read_end > piece.end() && can_grow && &piece == snapshot.stack.data() && !walked.sample.blockage) {
    walked.needed.reset();
    walked.cut_at = piece.end() - std::min(sp, piece.end());
  }
}

}  // namespace

bool WalkedBatch::is_ready() const {
  return runtimes->known_until() >= (last ? attach::Time::max() : walked) ||
         attach::Clock::now() > walked + longest_wait;
}

WalkedBatch SampleWalker::walk(attach::Batch batch) {
  KnownProcess& process = processes_[batch.process.get()];
  if (!process.runtimes)
    process.runtimes = std::make_shared<unwind::RuntimeSet>(unwind::Host{batch.process, modules_, options_});
  if (process.code != batch.code) {
    process.space = symbols::AddressSpace(batch.process, *batch.code, modules_, process.space);
    process.code = batch.code;
    process.runtimes->detect(process.space);
  }
  process.runtimes->catch_up(process.space);

  WalkedBatch result = {process.runtimes, {}, batch.last};
  result.samples.reserve(batch.samples.size());
  for (Sample& sample : batch.samples) {
    WalkedSample& walked = result.samples.emplace_back(WalkedSample{std::move(sample)});
    std::uint64_t root = 0;
    if (walked.sample.kind == Sample::Kind::new_stack) root = walk(walked, process);
    if (walked.sample.blockage) walked.waits_on = waits_.object_of(*walked.sample.blockage, *batch.process);
    walked.sample.label = process.runtimes->with_full_name(walked.sample.label, root);
    result.bytes += sizeof walked + walked.frames.size() * sizeof(unwind::Frame);
  }
  result.walked = process.tended = attach::Clock::now();
  if (batch.last) {
    process.runtimes->stop();
    process.runtimes->catch_up(process.space);
  }
  return result;
}

// Returns where its root is.
std::uint64_t SampleWalker::walk(WalkedSample& walked, const KnownProcess& process) {
  Sample& sample = walked.sample;
  const unwind::Walk result =
      unwind::unwind(sample.snapshot, process.space, rules_, frames_, process.runtimes->steppers());
  walked.frames = frames_;
  walked.end = result.end;
  if (sample.source == Sample::Source::own_copy) {
    learn_from(result, walked);
  } else if (sample.source == Sample::Source::event_for_stop && result.end == WalkEnd::outside_snapshot) {
    sample.link->hints.note_need_of_stop(sample.snapshot.time);
    walked.cut_at = sample.snapshot.stack.front().bytes.size();
  }
  // If a copy was too short, the next ones are not cut at all.
  const bool teaches =
      result.last_piece != nullptr && (result.end == WalkEnd::root || result.end == WalkEnd::outside_snapshot);
  if (sample.source != Sample::Source::own_copy && teaches) sample.link->hints.learn_root(result.root());
  if (result.wants_stop) sample.link->hints.note_need_of_stop(sample.snapshot.time);
  if (result.came_late) sample.link->hints.note_late_walk(sample.snapshot.time);
  sample.snapshot.stack.clear();
  // The first word of each says all that is still of use.
  for (attach::HeldNotes& notes : sample.snapshot.notes) notes.words = {notes.words.front()};
  return result.root();
}

void SampleWalker::tend() {
  const attach::Time now = attach::Clock::now();
  if (now < next_tending_) return;
  next_tending_ = now + tending_interval;
  for (auto& [key, process] : processes_) {
    if (now - process.tended >= tending_interval) process.runtimes->catch_up(process.space);
  }
}

void SampleWalker::add_to(unwind::RuntimeReport& report) {
  for (const auto& [key, process] : processes_) process.runtimes->add_to(report);
}

void SampleWalker::finish(const WalkedBatch& batch, unwind::RuntimeReport& report) {
  batch.runtimes->add_to(report);
  processes_.erase(&batch.runtimes->process());
}

}  // namespace sampler::cli
