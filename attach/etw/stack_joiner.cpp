#include "attach/etw/stack_joiner.h"

namespace sampler::attach::etw {
namespace {

constexpr std::size_t most_pieces = 16;
constexpr std::size_t most_in_kernel = 10'000;

std::vector<std::uint64_t> read_frames(const Event& event, ByteReader& reader) {
  std::vector<std::uint64_t> frames;
  while (!reader.at_end()) {
    if (const std::uint64_t address = event.read_pointer(reader)) frames.push_back(address);
  }
  return frames;
}

}  // namespace

void StackJoiner::add(const Event& event) {
  if (event.provider == Provider::stack_walk)
    return event.id == opcode::key_dropped || event.id == opcode::key_at_end ? define_key(event) : add_piece(event);
  if (event.id == opcode::sample) return add_sample(event);
  // Other sources are the processor's counters.
  const auto [source, interval] = ByteReader(event.payload).read<std::array<std::uint32_t, 2>>();
  if (source == 0 && interval > 0)
    interval_ = std::min<Duration>(interval * Duration(100), std::chrono::seconds(1));
}

void StackJoiner::add_sample(const Event& event) {
  constexpr std::uint8_t in_interrupt = 3;
  ByteReader reader(event.payload);
  const std::uint64_t address = event.read_pointer(reader);
  const auto thread = reader.read<ThreadId>();
  reader.take(2);
  const bool is_idle = thread == 0 && (reader.byte() & in_interrupt) == 0;
  if (!reader.ok() || is_idle) return;
  const std::shared_ptr<KnownThread>& known = machine_.thread(thread);
  if (known->process && !known->process->is_wanted) return;
  pending_.push_back({{event.stamp, known, interval_, {address}}, event.is_in_kernel(address)});
  if (!pending_.back().is_in_kernel || in_kernel_[thread].size() >= most_in_kernel) in_kernel_.erase(thread);
  if (pending_.back().is_in_kernel) in_kernel_[thread].push_back(event.stamp);
}

StackJoiner::Pending* StackJoiner::find(ThreadId thread, Stamp stamp) {
  auto next = std::partition_point(pending_.begin(), pending_.end(),
                                   [&](const Pending& one) { return one.sample.stamp < stamp; });
  for (int left = 1024; left > 0 && next != pending_.end() && next->sample.stamp == stamp; ++next, --left) {
    if (next->sample.thread->id == thread) return &*next;
  }
  return nullptr;
}

void StackJoiner::add_piece(const Event& event) {
  ByteReader reader(event.payload);
  const auto stamp = reader.read<Stamp>();
  const auto [process, thread] = reader.read<std::array<int, 2>>();
  // Other events have stacks too, and one from user code may serve samples as well.
  Pending* own = find(thread, stamp);
  if (!reader.ok() || (own == nullptr && !in_kernel_.contains(thread))) return;
  auto piece = std::make_shared<Piece>();
  if (event.id == opcode::stack) {
    std::vector<std::uint64_t> frames = read_frames(event, reader);
    if (frames.empty()) return;
    *piece = {{}, true, event.is_in_kernel(frames.front()), !event.is_in_kernel(frames.back())};
    piece->frames = std::move(frames);
  } else {
    *piece = {{}, false, event.id == opcode::kernel_key, event.id == opcode::user_key};
    piece = undefined_keys_.try_emplace(event.read_pointer(reader), piece).first->second;
  }
  if (own != nullptr && own->pieces.size() < most_pieces) {
    own->pieces.push_back(piece);
    if (!own->sample.thread->process) own->sample.thread->process = machine_.process(process);
  }
  if (piece->ends_in_user_code)
    serve_earlier_samples(thread, stamp, own != nullptr && !piece->starts_in_kernel ? piece : nullptr);
}

// The kernel may put off the walk of user code until the thread returns there, and then walks once for all.
void StackJoiner::serve_earlier_samples(ThreadId thread, Stamp stamp, const std::shared_ptr<const Piece>& piece) {
  const auto waiting = in_kernel_.find(thread);
  if (waiting == in_kernel_.end()) return;
  for (const Stamp earlier : waiting->second) {
    Pending* other = piece && earlier < stamp ? find(thread, earlier) : nullptr;
    if (other != nullptr && !other->pieces.empty() && !other->pieces.back()->ends_in_user_code)
      other->pieces.push_back(piece);
  }
  std::erase_if(waiting->second, [&](Stamp earlier) { return earlier <= stamp; });
  if (waiting->second.empty()) in_kernel_.erase(waiting);
}

// A key is free for another stack from here on.
void StackJoiner::define_key(const Event& event) {
  ByteReader reader(event.payload);
  const auto entry = undefined_keys_.extract(event.read_pointer(reader));
  if (!entry) return;
  entry.mapped()->frames = read_frames(event, reader);
  entry.mapped()->is_known = true;
}

std::optional<JoinedSample> StackJoiner::take(Stamp stamp) {
  if (pending_.empty() || pending_.front().sample.stamp > stamp) return std::nullopt;
  Pending next = std::move(pending_.front());
  pending_.pop_front();
  if (const auto waiting = in_kernel_.find(next.sample.thread->id);
      waiting != in_kernel_.end() && waiting->second.back() <= next.sample.stamp)
    in_kernel_.erase(waiting);

  std::stable_partition(next.pieces.begin(), next.pieces.end(),
                        [](const auto& piece) { return piece->starts_in_kernel; });
  std::vector<std::uint64_t> frames;
  for (const auto& piece : next.pieces) {
    if (!piece->is_known) break;
    frames.insert(frames.end(), piece->frames.begin(), piece->frames.end());
  }
  // Any other has lost a piece, and would join a function to one that did not call it.
  if (!frames.empty() && frames.front() == next.sample.frames.front()) next.sample.frames = std::move(frames);
  return std::move(next.sample);
}

}  // namespace sampler::attach::etw
