#include "attach/windows/suspend/cycle_watch.h"

#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

// Stands in for a thread of Windows, and counts the suspensions of 100 ticks. `work` is what it does in each.
int suspensions_of(std::uint64_t work, int first_tick_of_work = 0) {
  constexpr std::uint64_t to_be_suspended = 30'000;
  constexpr std::uint64_t to_wait_again = 15'000;
  CycleWatch watch(0);
  std::uint64_t cycles = 1;
  int suspensions = 0;
  for (int tick = 0; tick < 100; ++tick) {
    if (watch.has_moved(cycles)) {
      ++suspensions;
      watch.note_suspension(cycles += to_be_suspended);
      cycles += to_wait_again;
    }
    if (tick >= first_tick_of_work) cycles += work;
  }
  return suspensions;
}

TEST_CASE("a thread that only goes back into its wait is not suspended again") {
  CHECK(suspensions_of(0) == 1);
  CHECK(suspensions_of(3'000'000) == 100);
  CHECK(suspensions_of(1000, 98) == 2);
  CHECK(!CycleWatch(std::nullopt).has_moved(std::nullopt));
}

}  // namespace
}  // namespace sampler::attach
