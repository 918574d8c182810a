#include "output/profile/timeline.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace sampler::output {
namespace {

// How much of `amount` lies before `time`.
std::int64_t amount_before(const Span& span, std::int64_t amount, Nanoseconds time) {
  if (time >= span.end) return amount;
  if (time <= span.start) return 0;
  __extension__ using Wide = __int128;
  return static_cast<std::int64_t>(Wide{amount} * (time - span.start) / span.length());
}

// The slices are in the order of their stacks, and then of their starts. A long wait stays as it is.
void join_within(std::vector<Slice>& slices, Nanoseconds origin, Nanoseconds grain) {
  std::size_t kept = 0;
  for (const Slice& slice : slices) {
    Slice& last = slices[std::max<std::size_t>(kept, 1) - 1];
    const bool joins = kept > 0 && last.stack == slice.stack &&
                       (last.start - origin) / grain == (slice.start - origin) / grain && slice.length() <= grain &&
                       last.length() <= 2 * grain && slice.samples <= UINT32_MAX - last.samples;
    if (joins) {
      last.end = std::max(last.end, slice.end);
      last.weight += slice.weight;
      last.samples += slice.samples;
    } else {
      slices[kept++] = slice;
    }
  }
  slices.resize(kept);
}

}  // namespace

Nanoseconds overlap(const Span& a, const Span& b) {
  const Span both = {std::max(a.start, b.start), std::min(a.end, b.end)};
  return both.end > both.start ? both.length() : 0;
}

std::vector<Span> joined(std::vector<Span> spans, Nanoseconds gap) {
  std::ranges::sort(spans, {}, &Span::start);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (result.empty() || span.start > result.back().end + gap) result.push_back(span);
    result.back().end = std::max(result.back().end, span.end);
  }
  return result;
}

Slice part_in(const Slice& slice, const Span& span) {
  const auto part_of = [&](std::int64_t amount) {
    return amount_before(slice, amount, span.end) - amount_before(slice, amount, span.start);
  };
  return {{std::clamp(slice.start, span.start, span.end), std::clamp(slice.end, span.start, span.end)},
          part_of(slice.weight),
          slice.stack,
          static_cast<std::uint32_t>(part_of(slice.samples))};
}

Nanoseconds Timeline::recorded_in(const Span& span) const {
  Nanoseconds sum = 0;
  auto part = std::ranges::partition_point(recorded, [&](const Span& each) { return each.end <= span.start; });
  for (; part != recorded.end() && part->start < span.end; ++part) sum += overlap(*part, span);
  return sum;
}

void Timeline::sort() {
  const auto is_earlier = [](const Slice& a, const Slice& b) {
    return std::tie(a.start, a.end, a.stack) < std::tie(b.start, b.end, b.stack);
  };
  if (!std::is_sorted(slices.begin(), slices.end(), is_earlier))
    std::stable_sort(slices.begin(), slices.end(), is_earlier);
}

void Timeline::move_origin(Nanoseconds later) {
  const auto move = [later](Span& span) { span = {span.start - later, span.end - later}; };
  std::ranges::for_each(recorded, move);
  std::ranges::for_each(slices, move);
}

void Timeline::round() {
  const Nanoseconds last = extent().end / step * step;
  const auto rounded = [&](Nanoseconds time) {
    return std::clamp<Nanoseconds>((time + step / 2) / step * step, 0, last);
  };
  std::size_t stacks = 0;
  for (Slice& slice : slices) {
    slice.start = rounded(slice.start);
    slice.end = rounded(slice.end);
    stacks = std::max<std::size_t>(stacks, slice.stack + std::size_t{1});
  }
  sort();
  std::vector<Slice*> previous(stacks);
  for (Slice& slice : slices) {
    Slice* before = std::exchange(previous[slice.stack], &slice);
    if (before == nullptr) continue;
    const Weight rest = before->weight % step;
    before->weight -= rest;
    slice.weight += rest;
  }
}

bool SliceBudget::enforce(std::vector<Slice>& slices, Nanoseconds& grain) {
  if (slices.size() < next_) return false;
  std::sort(slices.begin(), slices.end(),
            [](const Slice& a, const Slice& b) { return std::tie(a.stack, a.start) < std::tie(b.stack, b.start); });
  const Nanoseconds first = std::ranges::min(slices, {}, &Span::start).start;
  const Nanoseconds length = std::min(std::ranges::max(slices, {}, &Span::end).end - first, latest_time / 8);
  for (grain = std::max(grain, millisecond);; grain *= 2) {
    join_within(slices, first, grain);
    if (slices.size() <= most_ / 4 * 3 || grain > length) break;
  }
  next_ = std::max(most_, slices.size() / 3 * 4);
  return true;
}

}  // namespace sampler::output
