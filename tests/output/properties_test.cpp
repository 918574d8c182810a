#include <nlohmann/json.hpp>
#include <numeric>

#include "output/base/error.h"
#include "output/flamegraph/graph.h"
#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "output/formats/speedscope.h"
#include "output/gate/judgement.h"
#include "output/input.h"
#include "output/profile/measures.h"
#include "output/profile/merge.h"
#include "output/query/selection.h"
#include "output/reports/report.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

template <typename Check>
void for_random_profiles(const Check& check) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    check(test::random_profile(random), random);
  }
}

Profile merged(const std::vector<Profile>& profiles) {
  Merger merger;
  for (const Profile& profile : profiles) merger.add(profile);
  return merger.take();
}

TEST_CASE("any profile is the same after writing and reading") {
  for_random_profiles([](const Profile& profile, std::mt19937&) {
    REQUIRE(parse_profile(write_pprof(profile)) == profile);
    const std::string folded = write_folded(profile, {true, true, Key::line});
    const Profile counts = parse_profile(folded);
    REQUIRE(total_weight(counts) * profile.period == total_weight(profile));
    REQUIRE(write_folded(counts, {}) == folded);
    REQUIRE(parse_profile(write_pprof(counts)) == counts);
  });
}

TEST_CASE("merging keeps totals in any order") {
  for_random_profiles([](const Profile& first, std::mt19937& random) {
    Profile second = test::random_profile(random);
    second.measure = first.measure;
    const Profile counts = parse_profile(write_folded(second, {}));
    const Profile all = merged({first, second, counts});
    REQUIRE(total_weight(all) == total_weight(first) + 2 * total_weight(second));
    REQUIRE(total_samples(all) == total_samples(first) + total_samples(second) + total_samples(counts));
    REQUIRE(write_folded(all, {true, true}) == write_folded(merged({counts, second, first}), {true, true}));
    REQUIRE(merged({first, first}).stacks.size() == merged({first}).stacks.size());
  });
}

TEST_CASE("every view sums to the same total") {
  for_random_profiles([](const Profile& profile, std::mt19937& random) {
    const auto total = static_cast<double>(total_weight(profile));
    for (std::size_t key = 0; key < key_names.size(); ++key) {
      const TextOptions text = {random() % 2 == 0, random() % 2 == 0, static_cast<Key>(key)};
      for (const View view : {View::flat, View::tree, View::callers}) {
        double selves = 0;
        double roots = 0;
        for (const Row& row : make_report(profile, {text, {0}, view, Pattern("")}).rows) {
          REQUIRE((row.self.weight <= row.total.weight && row.total.weight <= total));
          selves += view != View::callers || row.depth == 0 ? row.self.weight : 0;
          roots += row.depth == 0 ? row.total.weight : 0;
        }
        REQUIRE(selves == total);
        if (view == View::tree) REQUIRE(roots == total);
      }
      double leaves = 0;
      for (const Graph::Leaf& leaf : make_graph({profile, text}, 0).leaves) leaves += leaf.self.now;
      REQUIRE(leaves == total);
    }
    double in_threads = 0;
    const auto document = nlohmann::json::parse(write_speedscope(profile, {}));
    for (const auto& thread : document["profiles"]) {
      for (const double weight : thread["weights"]) in_threads += weight;
    }
    REQUIRE(in_threads == total);
  });
}

TEST_CASE("the page counts the samples of a stack that has no weight") {
  for_random_profiles([](Profile profile, std::mt19937&) {
    for (std::size_t index = 0; index < profile.stacks.size(); index += 2) profile.stacks[index].weight = 0;
    std::uint64_t samples = 0;
    for (const Graph::Leaf& leaf : make_graph({profile}, 0).leaves) samples += leaf.samples;
    REQUIRE(samples == total_samples(profile));
  });
}

TEST_CASE("what a focus keeps and what an ignore keeps make up the whole") {
  for_random_profiles([](const Profile& profile, std::mt19937&) {
    Profile with = profile;
    Profile without = profile;
    const double kept = select(with, {.focus = {Pattern("ns1")}}) + select(without, {.ignore = {Pattern("ns1")}});
    CHECK_NEAR(kept, 1, 1e-12);
    REQUIRE(write_folded(merged({with, without}), {true, true, Key::line}) ==
            write_folded(profile, {true, true, Key::line}));
    for (const Function& function :
         without.stacks.size() < profile.stacks.size() ? without.functions : std::vector<Function>())
      REQUIRE(function.name.find("ns1") == std::string::npos);
  });
}

TEST_CASE("no profile differs from itself") {
  for_random_profiles([](const Profile& profile, std::mt19937&) {
    RunCollector collector;
    collector.add(Side::base, profile);
    collector.add(Side::changed, profile);
    const Runs runs = collector.take();
    const Comparison comparison(runs, {});
    REQUIRE(judge(comparison, 0.001).verdict != Verdict::fail);
    for (const Comparison::Row& row : comparison.rows({0})) REQUIRE(row.total.growth == 0);
  });
}

TEST_CASE("each measure of a profile is stored and merged as if it were alone") {
  for_random_profiles([](Profile profile, std::mt19937& random) {
    test::add_random_timeline(profile, random);
    const Profile without_events = profile;
    test::add_events(profile);
    const Profile stored = read_pprof(write_pprof(profile));
    const Profile sum = merged({without_events, stored, profile});
    const auto text_of = [](const Profile& whole, const std::string& measure, Key key) {
      return write_folded(with_measure(whole, measure), {.threads = true, .by = key});
    };
    CHECK(stored.timeline.has_value());
    CHECK(text_of(stored, profile.measure.name, Key::function) ==
          text_of(without_events, profile.measure.name, Key::function));
    for (const Profile& events : profile.events) {
      const std::string& name = events.measure.name;
      for (const Key key : {Key::function, Key::type})
        CHECK(text_of(stored, name, key) == text_of(profile, name, key));
      CHECK(total_weight(with_measure(sum, name)) == 2 * total_weight(events));
    }
    CHECK(total_weight(sum) == 3 * total_weight(profile));
    CHECK_THROWS_AS(with_measure(stored, "contention"), NoSuchMeasure);
  });
}

}  // namespace
}  // namespace sampler::output
