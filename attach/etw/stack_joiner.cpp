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
  event.id == opcode::sample ? add_sample(event) : add_interval(event);
}

void StackJoiner::add_interval(const Event& event) {
  const auto as_time = [](std::uint32_t units) {
    return std::min<Duration>(units * Duration(100), std::chrono::seconds(1));
  };
  ByteReader reader(event.payload);
  const auto [source, next] = reader.read<std::array<std::uint32_t, 2>>();
  // Other sources are the processor's counters.
  if (source != 0) return;
  // A circular trace has lost its start, and tells its interval only when that is changed back or sampling ends.
  const std::uint32_t so_far = event.id == opcode::sampling_started ? next : reader.read<std::uint32_t>();
  if (so_far > 0 && !std::exchange(is_interval_known_, true)) {
    interval_ = as_time(so_far);
    for (Pending& earlier : pending_) earlier.sample.weight = interval_;
  }
  if (next > 0 && event.id != opcode::sampling_ended) interval_ = as_time(next);
}

void StackJoiner::add_sample(const Event& event) {
  constexpr std::uint8_t in_interrupt = 3;
  ByteReader reader(event.payload);
  const std::uint64_t address = event.read_pointer(reader);
  const auto thread = reader.read<ThreadId>();
  reader.take(2);
  const bool is_in_interrupt = (reader.byte() & in_interrupt) != 0;
  if (!reader.ok() || (thread == 0 && !is_in_interrupt)) return;
  const std::shared_ptr<KnownThread>& known = machine_.thread(thread);
  if (known->process && !known->process->is_wanted) return;
  pending_.push_back({{event.stamp, known, interval_, {address}}, is_in_interrupt});
  // A thread that is seen in user code has left the calls of its earlier samples.
  if (!event.is_in_kernel(address) || in_kernel_[thread].size() >= most_in_kernel) in_kernel_.erase(thread);
  if (event.is_in_kernel(address)) in_kernel_[thread].push_back(event.stamp);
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
    if (piece->ends_in_user_code && std::exchange(own->shares_user_stack, false))
      std::erase_if(own->pieces, [](const auto& other) { return !other->starts_in_kernel; });
    own->pieces.push_back(piece);
    if (!own->sample.thread->process) own->sample.thread->process = machine_.process(process);
  }
  if (!piece->starts_in_kernel) serve_waiting_samples(thread, stamp, piece);
}

// The kernel puts off the walk of user code until the thread returns there. It then walks once for all, and gives
// that the stamp of the first event that asked, which need not be a sample.
void StackJoiner::serve_waiting_samples(ThreadId thread, Stamp stamp, const std::shared_ptr<const Piece>& piece) {
  const auto waiting = in_kernel_.extract(thread);
  if (!waiting) return;
  for (const Stamp taken : waiting.mapped()) {
    Pending* sample = find(thread, taken);
    // A sample in an interrupt asks for no walk, so the thread may have run on before a later event asked.
    if (sample == nullptr || (sample->is_in_interrupt && taken < stamp) ||
        std::ranges::any_of(sample->pieces, [](const auto& other) { return other->ends_in_user_code; }))
      continue;
    sample->pieces.push_back(piece);
    sample->shares_user_stack = true;
  }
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
