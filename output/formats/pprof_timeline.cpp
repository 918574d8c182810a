#include "output/formats/pprof_timeline.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "output/formats/pprof_fields.h"
#include "output/profile/limits.h"
#include "output/profile/threads.h"

namespace sampler::output {
namespace {

// Thread by thread, so that a slice mostly starts where the one before it ended.
std::vector<const Slice*> in_stored_order(const Profile& profile, const Timeline& timeline) {
  const Threads threads(profile);
  std::vector<std::vector<const Slice*>> by_thread(threads.all().size());
  for (const Slice& slice : timeline.slices) by_thread[threads.of(profile.stacks[slice.stack])].push_back(&slice);
  std::vector<const Slice*> all;
  all.reserve(timeline.slices.size());
  for (const std::vector<const Slice*>& some : by_thread) all.insert(all.end(), some.begin(), some.end());
  return all;
}

// Calls `fill(slice, number)` for each. False unless the column has one number for each slice, and all were taken.
template <typename Fill>
bool read_column(const ProtoMessage& message, std::uint32_t tag, std::vector<Slice>& slices, const Fill& fill) {
  std::size_t count = 0;
  bool fits = true;
  message.for_each_number(tag, [&](std::uint64_t number) {
    fits = fits && count < slices.size() && fill(slices[count], number);
    ++count;
  });
  return fits && count == slices.size();
}

bool read_recorded(const ProtoMessage& message, Timeline& timeline, Allowance& allowance) {
  std::vector<Nanoseconds> times;
  bool fits = true;
  message.for_each_number(field::timeline::recorded, [&](std::uint64_t time) {
    allowance.spend(2 * sizeof time);
    limit::check(times.size(), limit::parts, "recordings");
    fits = fits && time <= latest_time;
    times.push_back(static_cast<Nanoseconds>(time));
  });
  for (std::size_t index = 0; index + 1 < times.size(); index += 2)
    timeline.recorded.push_back({times[index], times[index + 1]});
  return fits && !timeline.recorded.empty() && std::ranges::is_sorted(times);
}

// In steps, at first.
bool read_slices(const ProtoMessage& message, Timeline& timeline) {
  const std::int64_t last = timeline.extent().end / timeline.step;
  const std::int64_t heaviest = latest_time / timeline.step;
  std::int64_t end = 0;
  const auto length = [&](Slice& slice, std::uint64_t number) {
    slice.end = static_cast<std::int64_t>(number);
    return number <= static_cast<std::uint64_t>(last);
  };
  const auto gap = [&](Slice& slice, std::uint64_t number) {
    const std::int64_t steps = protozero::decode_zigzag64(number);
    if (steps < -end || steps > last - end - slice.end) return false;
    slice.start = end + steps;
    end = slice.end += slice.start;
    return true;
  };
  const auto weight = [&](Slice& slice, std::uint64_t number) {
    const std::int64_t more = protozero::decode_zigzag64(number);
    if (more < -slice.length() || more > heaviest - slice.length()) return false;
    slice.weight = (slice.length() + more) * timeline.step;
    slice.start *= timeline.step;
    slice.end *= timeline.step;
    return true;
  };
  const auto samples = [](Slice& slice, std::uint64_t number) {
    slice.samples = static_cast<std::uint32_t>(number);
    return number <= UINT32_MAX;
  };
  return read_column(message, field::timeline::lengths, timeline.slices, length) &&
         read_column(message, field::timeline::gaps, timeline.slices, gap) &&
         read_column(message, field::timeline::weights, timeline.slices, weight) &&
         read_column(message, field::timeline::counts, timeline.slices, samples);
}

// Gives each stack's last slice the weight that rounding has left over.
bool make_totals_exact(Timeline& timeline, const std::vector<Stack>& stacks) {
  struct Sum {
    Weight weight = 0;
    std::uint64_t samples = 0;
    Slice* last = nullptr;
  };
  std::vector<Sum> sums(stacks.size());
  for (Slice& slice : timeline.slices) {
    if (slice.stack >= sums.size() || slice.weight > stacks[slice.stack].weight - sums[slice.stack].weight)
      return false;
    Sum& sum = sums[slice.stack];
    sum = {sum.weight + slice.weight, sum.samples + slice.samples, &slice};
  }
  for (std::size_t index = 0; index < stacks.size(); ++index) {
    const Sum& sum = sums[index];
    const Weight rest = stacks[index].weight - sum.weight;
    if (sum.samples != stacks[index].samples || rest >= (sum.last != nullptr ? timeline.step : 1)) return false;
    if (sum.last != nullptr) sum.last->weight += rest;
  }
  return true;
}

}  // namespace

std::string write_pprof_timeline(const Profile& profile) {
  Timeline timeline = profile.timeline.value();
  timeline.move_origin(timeline.extent().start);
  timeline.round();
  const Nanoseconds step = timeline.step;

  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_int64(field::timeline::step, step);
  message.add_int64(field::timeline::grain, timeline.grain);
  message.add_bool(field::timeline::has_holes, timeline.has_holes);
  {
    protozero::packed_field_int64 times(message, field::timeline::recorded);
    for (const Span& span : timeline.recorded) {
      times.add_element(span.start);
      times.add_element(span.end);
    }
  }
  // Columns pack far better than records.
  const std::vector<const Slice*> slices = in_stored_order(profile, timeline);
  const auto add_column = [&](std::uint32_t tag, const auto& number_of) {
    protozero::packed_field_uint64 column(message, tag);
    for (const Slice* slice : slices) column.add_element(static_cast<std::uint64_t>(number_of(*slice)));
  };
  Nanoseconds end = 0;
  add_column(field::timeline::stacks, [](const Slice& slice) { return slice.stack; });
  add_column(field::timeline::gaps, [&](const Slice& slice) {
    return protozero::encode_zigzag64((slice.start - std::exchange(end, slice.end)) / step);
  });
  add_column(field::timeline::lengths, [&](const Slice& slice) { return slice.length() / step; });
  add_column(field::timeline::weights, [&](const Slice& slice) {
    return protozero::encode_zigzag64(slice.weight / step - slice.length() / step);
  });
  add_column(field::timeline::counts, [](const Slice& slice) { return slice.samples; });
  return bytes;
}

std::optional<Timeline> read_pprof_timeline(const ProtoMessage& message, const std::vector<Stack>& stacks,
                                            Allowance& allowance) {
  const std::uint64_t step = message.number(field::timeline::step);
  const std::uint64_t grain = message.number(field::timeline::grain);
  if (step == 0 || step > one_second || grain > latest_time / 4) return std::nullopt;
  Timeline timeline = {static_cast<Nanoseconds>(step), static_cast<Nanoseconds>(grain),
                       message.number(field::timeline::has_holes) != 0};
  if (!read_recorded(message, timeline, allowance)) return std::nullopt;

  std::size_t count = 0;
  message.for_each_number(field::timeline::stacks, [&](std::uint64_t) { ++count; });
  limit::check(count, limit::slices, "timed samples");
  allowance.spend(count * sizeof(Slice));
  timeline.slices.resize(count);
  const auto stack = [](Slice& slice, std::uint64_t number) {
    slice.stack = static_cast<Index>(number);
    return number <= UINT32_MAX;
  };
  if (!read_column(message, field::timeline::stacks, timeline.slices, stack) || !read_slices(message, timeline) ||
      !make_totals_exact(timeline, stacks))
    return std::nullopt;
  timeline.sort();
  return timeline;
}

}  // namespace sampler::output
