#include "unwind/runtimes/dotnet/collection_log.h"

namespace sampler::unwind::dotnet {
namespace {

enum CollectionEvent { gc_start = 1, restart_end = 3, suspend_begin = 9 };
enum SuspendReason { for_collection = 1, for_background_collection = 6 };

constexpr int oldest_generation = 2;
constexpr std::size_t most_pauses = 100'000;

}  // namespace

void CollectionLog::add(const Event& event) {
  symbols::ByteReader reader(event.payload);
  if (event.id == suspend_begin) {
    const auto reason = reader.read<std::uint32_t>();
    if (suspending_.size() > attach::max_threads) suspending_.clear();
    if (reason == for_collection || reason == for_background_collection) suspending_[event.thread] = event.time;
    if (reason == for_background_collection) generation_ = oldest_generation;
  } else if (event.id == gc_start) {
    // A background collection may begin with a younger one, and that is what the pause is for.
    const auto [number, depth] = reader.read<std::array<std::uint32_t, 2>>();
    generation_ = static_cast<int>(std::min<std::uint32_t>(depth, oldest_generation));
    ++counts_.collections.at(*generation_);
  } else if (event.id == restart_end) {
    end_pause(event);
  }
}

void CollectionLog::end_pause(const Event& event) {
  const auto suspended = suspending_.extract(event.thread);
  if (!suspended || !generation_) return;
  const attach::Time start = std::max(suspended.mapped(), pauses_.empty() ? attach::Time() : pauses_.back().end);
  pauses_.push_back({start, std::max(event.time, start), *std::exchange(generation_, std::nullopt)});
  counts_.paused += pauses_.back().end - start;
  counts_.longest_pause = std::max(counts_.longest_pause, pauses_.back().end - start);
  if (pauses_.size() > most_pauses) pauses_.pop_front();
}

std::vector<Pause> CollectionLog::pauses_between(attach::Time start, attach::Time end) const {
  std::vector<Pause> found;
  auto next =
      std::partition_point(pauses_.begin(), pauses_.end(), [&](const Pause& pause) { return pause.end < start; });
  for (; next != pauses_.end() && next->start <= end; ++next) found.push_back(*next);
  if (!generation_) return found;
  attach::Time since = attach::Time::max();
  for (const auto& [thread, time] : suspending_) since = std::min(since, time);
  if (!pauses_.empty()) since = std::max(since, pauses_.back().end);
  if (since <= end) found.push_back({since, attach::Time::max(), *generation_});
  return found;
}

void CollectionLog::add_to(RuntimeReport& report) {
  const RuntimeReport counts = std::exchange(counts_, {});
  for (std::size_t generation = 0; generation < counts.collections.size(); ++generation)
    report.collections[generation] += counts.collections[generation];
  report.paused += counts.paused;
  report.longest_pause = std::max(report.longest_pause, counts.longest_pause);
}

}  // namespace sampler::unwind::dotnet
