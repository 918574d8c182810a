#include "output/timeline/episodes.h"

#include <algorithm>

namespace sampler::output {
namespace {

// An episode is of a like length as one that is up to this many times as long.
constexpr int likeness = 3;

bool is_routine(const std::vector<Span>& times, Nanoseconds recorded) {
  constexpr double most_per_second = 1.2;
  Nanoseconds covered = 0;
  for (const Span& time : times) covered += time.length();
  const auto count = static_cast<std::int64_t>(times.size());
  return covered > recorded / 10 * (count <= 2 ? 5 : 4) ||
         (count >= 5 && static_cast<double>(count) > most_per_second * in_seconds(recorded));
}

}  // namespace

void EpisodeScanner::add(const Slice& slice, const Position& from, const Position& to,
                         std::vector<Episode>& found) {
  if (open_) {
    // A lull ends it, though a long episode may have longer ones.
    const double longest_lull = std::max(60.0 * millisecond * level_, best_score_ / 8);
    const double score = open_->amount.weight - level_ * (from.time - open_->from.time);
    if (score < 0 || score < best_score_ - longest_lull) finish(found);
  }
  Episode& open = open_ ? *open_ : open_.emplace(Episode{slice, thread_, from, to});
  open.end = std::max(open.end, slice.end);
  open.to = {std::max(open.to.time, to.time), to.samples};
  Amount more = {static_cast<double>(slice.weight), static_cast<double>(slice.samples)};
  if ((from.time - reached_) * 2 * std::max(more.samples, 1.0) > more.weight) run_ = 0;
  more.squares = more.samples * (2 * run_ + more.samples);
  run_ += more.samples;
  reached_ = std::max(reached_, to.time);
  total_ = total_ + more;
  open.amount = open.amount + more;
  const double score = open.amount.weight - level_ * open.width();
  if (score <= best_score_) return;
  best_ = open;
  best_score_ = score;
}

void EpisodeScanner::finish(std::vector<Episode>& found) {
  if (best_score_ > 0 && best_.length() >= briefest_spike / likeness) found.push_back(best_);
  open_.reset();
  best_score_ = 0;
}

std::vector<Episode> exceptional(std::vector<Episode> episodes, Nanoseconds recorded) {
  constexpr std::size_t most = 1000;
  std::stable_sort(episodes.begin(), episodes.end(),
                   [](const Episode& a, const Episode& b) { return a.length() > b.length(); });
  std::vector<Span> times;
  std::size_t count = 0;
  for (std::size_t alike = 0; count < std::min(episodes.size(), most); ++count) {
    const Nanoseconds length = episodes[count].length();
    if (length < briefest_spike) break;
    const std::size_t known = alike;
    for (; alike < episodes.size() && episodes[alike].length() >= length / likeness; ++alike)
      times.push_back(episodes[alike]);
    if (alike == known) continue;
    times = joined(std::move(times));
    // So is each shorter one then.
    if (is_routine(times, recorded)) break;
  }
  episodes.resize(count);
  return episodes;
}

}  // namespace sampler::output
