#include "cli/recorder/flight_recorder.h"

#include "output/formats/pprof.h"
#include "output/input.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/script.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;

// The second of that number, in which so many threads run one function.
Recording::Result second_of(int number, int threads = 1) {
  test::Script script("cpu");
  script.thread("shop").run("main;second" + std::to_string(number), 1000);
  Recording::Result result = {script.profile()};
  result.profile.started += std::chrono::seconds(number);
  result.profile.stacks.at(0).weight *= threads;
  result.profile.stacks.at(0).samples *= threads;
  std::vector<output::Slice>& slices = result.profile.timeline.value().slices;
  for (int copied = 0; copied < 1000 * (threads - 1); ++copied) slices.push_back(slices[copied]);
  result.details.sampling = {.ending = attach::Ending::interval, .duration = 1s};
  return result;
}

TEST_CASE("a flight recorder keeps its last seconds and the warnings of all") {
  FlightRecorder recorder({.flight = {3s}});
  for (int number = 0; number < 50; ++number) {
    Recording::Result second = second_of(number);
    second.details.sampling.calls_were_hidden = number == 0;
    // The system's clock is set back.
    if (number == 49) second.profile.started -= 1h;
    recorder.add(std::move(second));
  }
  const Recording::Result all = recorder.contents(nullptr);
  test::Words names;
  for (const output::Function& function : all.profile.functions) names.push_back(function.name);
  CHECK(names == test::Words{"main", "second47", "second48", "second49"});
  CHECK(all.profile.timeline.value().recorded == std::vector<output::Span>{{0, 3 * output::one_second}});
  CHECK(all.details.sampling.calls_were_hidden);
}

TEST_CASE("a flight recorder that is past its budget joins its oldest samples first") {
  FlightRecorder recorder({.flight = {20s}});
  for (int number = 0; number < 3; ++number) recorder.add(second_of(number, 400));
  const output::Profile all = recorder.contents(nullptr).profile;
  std::array<int, 3> slices{};
  for (const output::Slice& slice : all.timeline.value().slices) ++slices.at(slice.stack);
  CHECK(slices[0] <= 200'000);
  CHECK((slices[1] == 400'000 && slices[2] == 400'000));
  CHECK(output::total_samples(all) == 1'200'000);
}

TEST_CASE("the time that a flight recorder's files share counts once") {
  FlightRecorder recorder({.flight = {3s}});
  const test::Scratch folder;
  test::Words paths;
  for (int number = 0; number < 10; ++number) {
    recorder.add(second_of(number));
    if (number != 2 && number != 3 && number != 4 && number != 9) continue;
    paths.push_back(folder / (std::to_string(number) + ".pb.gz"));
    test::write_text(paths.back(), output::write_pprof(recorder.contents(nullptr).profile));
  }
  do {
    REQUIRE(output::total_weight(output::read_merged(paths, {})) == 8 * output::one_second);
  } while (std::next_permutation(paths.begin(), paths.end()));
}

}  // namespace
}  // namespace sampler::cli
