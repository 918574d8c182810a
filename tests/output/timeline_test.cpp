#include "output/base/error.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/profile/merge.h"
#include "output/query/selection.h"
#include "output/timeline/timeline_writer.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

template <typename Check>
void for_random_timelines(const Check& check) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Profile profile = test::random_profile(random);
    test::add_random_timeline(profile, random);
    check(profile, random);
  }
}

// By the names in a stack, and its thread.
using Sums = std::map<std::string, std::pair<std::uint64_t, Weight>>;

void add_sums(const Profile& profile, Sums& sums) {
  for (const Stack& stack : profile.stacks) {
    std::string key(label_of(profile.label_sets[stack.labels], label::thread_id));
    for (const Index location : stack.locations) key += " " + std::to_string(profile.locations[location].address);
    sums[key].first += stack.samples;
    sums[key].second += stack.weight;
  }
}

Sums sums_of(const Profile& profile) {
  Sums sums;
  add_sums(profile, sums);
  return sums;
}

bool slices_add_up(const Profile& profile) {
  Profile counted = profile;
  keep_spans(counted, {{INT64_MIN, INT64_MAX}});
  return counted.stacks == profile.stacks;
}

TimeBound after_start(Nanoseconds time) { return {TimeBound::Kind::after_start, time, "the bound"}; }

TEST_CASE("a timeline is the same after writing and reading") {
  for_random_timelines([](const Profile& profile, std::mt19937&) {
    REQUIRE(slices_add_up(profile));
    REQUIRE(read_pprof(write_pprof(profile)) == profile);
  });
}

TEST_CASE("adjoining spans sum to the whole") {
  for_random_timelines([](const Profile& profile, std::mt19937& random) {
    const std::vector<Slice>& slices = profile.timeline.value().slices;
    // At the edges of the recording and of slices too, and beyond the end.
    std::vector<Nanoseconds> cuts = {0, 10 * one_second, slices[random() % slices.size()].start,
                                     slices[random() % slices.size()].end};
    for (int more = 0; more < 4; ++more)
      cuts.push_back(std::uniform_int_distribution<Nanoseconds>(0, 11 * one_second)(random));
    std::ranges::sort(cuts);
    Sums sums;
    std::chrono::nanoseconds duration{};
    for (std::size_t index = 0; index + 1 < cuts.size(); ++index) {
      TimeRange range = {after_start(cuts[index]), after_start(cuts[index + 1])};
      if (index % 2 == 1) range.to = {TimeBound::Kind::before_end, 10 * one_second - cuts[index + 1]};
      Profile part = profile;
      select(part, {.times = range});
      const Profile stored = read_pprof(write_pprof(part));
      REQUIRE(slices_add_up(stored));
      add_sums(stored, sums);
      duration += stored.duration;
    }
    REQUIRE(sums == sums_of(profile));
    REQUIRE(duration == profile.duration);
  });
}

TEST_CASE("merged profiles are one timeline in any order") {
  for_random_timelines([](const Profile& early, std::mt19937& random) {
    Profile late = test::random_profile(random);
    test::add_random_timeline(late, random);
    late.measure = early.measure;
    late.started = early.started + std::chrono::minutes(1);
    Merger merger;
    const bool is_in_order = random() % 2 == 0;
    merger.add(is_in_order ? early : late);
    merger.add(is_in_order ? late : early);
    Profile both = read_pprof(write_pprof(merger.take()));
    REQUIRE(both.timeline.value().recorded ==
            std::vector<Span>{{0, 10 * one_second}, {60 * one_second, 70 * one_second}});
    select(both, {.times = {after_start(30 * one_second)}});
    REQUIRE(sums_of(both) == sums_of(late));

    late.timeline.reset();
    merger.add(early);
    merger.add(late);
    REQUIRE(!merger.take().timeline);
  });
}

TEST_CASE("past the budget time gets coarser and totals stay exact") {
  for_random_timelines([](Profile profile, std::mt19937&) {
    Timeline& timeline = profile.timeline.value();
    const std::size_t most = 2 * profile.stacks.size();
    const bool is_over = timeline.slices.size() >= most;
    SliceBudget(most).enforce(timeline.slices, timeline.grain);
    timeline.sort();
    REQUIRE(timeline.slices.size() < most);
    REQUIRE((timeline.grain > 0) == is_over);
    REQUIRE(slices_add_up(read_pprof(write_pprof(profile))));
  });
}

TEST_CASE("filters keep the times of the stacks that pass") {
  for_random_timelines([](const Profile& profile, std::mt19937&) {
    Profile focused_first = profile;
    select(focused_first, {.focus = {Pattern("ns1")}});
    REQUIRE(slices_add_up(focused_first));
    select(focused_first, {.times = {after_start(4 * one_second)}});
    Profile cut_first = profile;
    select(cut_first, {.times = {after_start(4 * one_second)}});
    select(cut_first, {.focus = {Pattern("ns1")}});
    REQUIRE(sums_of(focused_first) == sums_of(cut_first));
  });
}

TEST_CASE("a damaged timeline is refused or dropped and never gives other totals") {
  std::mt19937 random(1);
  Profile profile = test::random_profile(random);
  test::add_random_timeline(profile, random);
  const std::string whole = gunzip(write_pprof(profile));
  int dropped = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    Profile read;
    try {
      read = read_pprof(bytes);
    } catch (const Error&) {
      continue;
    }
    dropped += read.timeline ? 0 : 1;
    if (!read.timeline) continue;
    REQUIRE(slices_add_up(read));
    write_timeline(read, 1, 0, {});
  }
  CHECK(dropped > 20);
}

}  // namespace
}  // namespace sampler::output
