#include "output/query/overlaps.h"

#include "output/query/selection.h"

namespace sampler::output {

bool OverlapRemover::keep_new_time(Profile& profile) {
  if (!profile.timeline || !profile.statistics || profile.statistics->trigger.empty()) return true;
  const Span extent = profile.timeline->extent();
  const Nanoseconds started = profile.started.count();
  std::vector<Span>& seen = seen_[{profile.host, profile.statistics->pid}];
  // Each file is dated anew, so edges that are the same differ a little.
  std::vector<Span> fresh = {{INT64_MIN, INT64_MAX}};
  for (const Span& date : seen) {
    const Span old = {date.start - started, date.end - started};
    if (overlap(old, extent) <= millisecond) continue;
    fresh.back().end = old.start;
    if (old.start <= extent.start + millisecond) fresh.pop_back();
    if (old.end >= extent.end - millisecond) break;
    fresh.push_back({old.end, INT64_MAX});
  }
  seen.push_back({started + extent.start, started + extent.end});
  seen = joined(std::move(seen), millisecond);
  if (fresh.empty()) return false;
  if (fresh.front() == Span{INT64_MIN, INT64_MAX}) return true;
  select_spans(profile, fresh);
  profile.statistics.reset();
  return true;
}

}  // namespace sampler::output
