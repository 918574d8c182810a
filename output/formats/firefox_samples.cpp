#include "output/formats/firefox_samples.h"

#include <algorithm>

#include "output/formats/time_order.h"
#include "output/profile/frames.h"

namespace sampler::output::firefox {
namespace {

constexpr Nanoseconds microsecond = 1000;

std::int64_t pieces_in(const Profile& profile, const Slice& slice, std::int64_t most) {
  if (!profile.measure.is_time() || profile.measure.is_events()) return 1;
  return std::clamp<std::int64_t>((slice.weight + profile.period / 2) / profile.period, 1, most);
}

// Of one slice. Threads that sleep throughout would use up the budget, and this spares the waits of those that
// work.
std::int64_t most_pieces(const Profile& profile) {
  for (auto most = static_cast<std::int64_t>(most_added_samples);; most /= 2) {
    std::size_t added = 0;
    for (const Slice& slice : profile.timeline->slices) added += pieces_in(profile, slice, most) - 1;
    if (added <= most_added_samples) return most;
  }
}

std::vector<Slice> cut_into_periods(const Profile& profile) {
  const std::int64_t most = most_pieces(profile);
  std::vector<Slice> pieces;
  for (Slice rest : profile.timeline->slices) {
    for (std::int64_t left = pieces_in(profile, rest, most); left > 0; --left) {
      const Slice piece = {{rest.start, rest.start + rest.length() / left}, rest.weight / left, rest.stack};
      pieces.push_back(piece);
      rest.start = piece.end;
      rest.weight -= piece.weight;
    }
  }
  return pieces;
}

std::vector<bool> find_running_stacks(const Profile& profile) {
  std::vector<bool> runs;
  for (const Stack& stack : profile.stacks) {
    const Line& leaf = profile.locations[stack.locations.front()].lines.front();
    runs.push_back(!parse_wait(profile.functions[leaf.function].name) &&
                   !is_queued(profile.label_sets[stack.labels]));
  }
  return runs;
}

// A sample lasts until the next one, which says how much CPU time was used in between.
class SampleTable {
 public:
  explicit SampleTable(const Measure& measure) : measure_(measure) {}

  void add(const Slice& slice, Index stack, bool runs) {
    add_row(stack, slice.start, slice.weight);
    cpu_time_ = runs && measure_.is_time() && !measure_.is_events() ? slice.weight : 0;
  }
  // Neither reader counts a sample that has no stack.
  void pause(Nanoseconds time) { add_row(std::nullopt, time, 0); }

  std::string json() const {
    const char* type = measure_.unit == unit::bytes ? "bytes" : "samples";
    return fmt::format(R"({{"weightType":"{}",{}}})", measure_.is_time() ? "tracing-ms" : type, rows_.members());
  }

 private:
  void add_row(std::optional<Index> stack, Nanoseconds time, Weight weight) {
    const double scale = measure_.is_time() ? millisecond : measure_.unit == unit::millionths ? one_count : 1;
    rows_.add(or_null(stack), in_milliseconds(time - time % microsecond), static_cast<double>(weight) / scale,
              (std::exchange(cpu_time_, 0) + microsecond / 2) / microsecond);
  }

  const Measure& measure_;
  ColumnTable<4> rows_{"stack", "time", "weight", "threadCPUDelta"};
  Nanoseconds cpu_time_ = 0;
};

}  // namespace

std::vector<ThreadSamples> samples_of(const Profile& profile, const Threads& threads, const SharedTables& tables) {
  const std::vector<bool> runs = find_running_stacks(profile);
  std::vector<ThreadSamples> all;
  for (const std::vector<Slice>& slices :
       in_time_order(profile, threads, cut_into_periods(profile), profile.timeline->grain)) {
    ThreadSamples& samples = all.emplace_back();
    SampleTable table(profile.measure);
    for (auto slice = slices.begin(); slice != slices.end(); ++slice) {
      table.add(*slice, tables.row_of(slice->stack), runs[slice->stack]);
      if (slice + 1 == slices.end() || is_pause(profile, slice[1].start - slice->end)) table.pause(slice->end);
      samples.running += runs[slice->stack] ? slice->weight : 0;
      samples.end = slice->end;
    }
    samples.table = table.json();
  }
  return all;
}

ThreadSamples no_samples(const Profile& profile) { return {SampleTable(profile.measure).json()}; }

}  // namespace sampler::output::firefox
