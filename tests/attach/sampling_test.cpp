#include <sys/syscall.h>

#include "attach/base/histogram.h"
#include "attach/linux/ptrace/stop_judgement.h"
#include "attach/linux/syscalls/system_calls.h"
#include "attach/tick_clock.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

TEST_CASE("ticks keep the period on average and fall on every phase") {
  TickClock clock(1ms, Time(), 1);
  std::array<int, 10> phases{};
  std::uint64_t missed = 0;
  for (int tick = 0; tick < 20000; ++tick) {
    ++phases.at(clock.due().time_since_epoch() % 1ms / 100us);
    missed += clock.take(clock.due());
  }
  CHECK(missed == 0);
  CHECK_NEAR(std::chrono::duration<double>(clock.due().time_since_epoch()).count(), 20, 0.2);
  for (const int count : phases) CHECK_NEAR(count, 2000, 200);
}

TEST_CASE("missed ticks are counted and never made up for") {
  TickClock clock(1ms, Time(), 1);
  const Time late = Time() + 10900us;
  CHECK(clock.take(late) == 10);
  CHECK(clock.due() >= late + 250us);
}

TEST_CASE("percentiles are right to a few percent") {
  Histogram histogram;
  for (int value = 1; value <= 1000; ++value) histogram.add(value * 1us);
  CHECK_NEAR(histogram.percentile(0.5) / 1.0us, 500, 20);
  CHECK_NEAR(histogram.percentile(0.99) / 1.0us, 990, 40);
  CHECK(histogram.total() == 500500us);
  CHECK(Histogram().percentile(0.5) == 0ns);
}

TEST_CASE("a wait may be stopped only if its timeout survives that") {
  const auto epoll = [](std::int64_t timeout) {
    return BlockedCall{SYS_epoll_wait, {3, 0, 1, static_cast<std::uint64_t>(timeout)}};
  };
  CHECK(survives_stop(ThreadState::sleeping, epoll(-1)));
  CHECK_FALSE(survives_stop(ThreadState::sleeping, epoll(5000)));
  CHECK(survives_stop(ThreadState::sleeping, {SYS_clock_nanosleep}));
  CHECK_FALSE(survives_stop(ThreadState::sleeping, {SYS_write}));
  CHECK_FALSE(survives_stop(ThreadState::disk_wait, {SYS_futex}));
  CHECK_FALSE(call_traits(SYS_close).has(CallTraits::repeatable));
}

TEST_CASE("a thread that was only queued for a core is no sample of CPU time") {
  const Time tick = Time() + 1s;
  const StopHistory history = {{{1ms, 0ms, 4}, tick - 5ms}, {{2ms, 0ms, 5}, tick}, tick, tick, tick + 30us};
  StoppedCapture capture;
  capture.times = {2ms, 0ms, 5};
  CHECK(was_on_cpu(history, capture));
  capture.times = {2ms, 3ms, 6};
  CHECK_FALSE(was_on_cpu(history, capture));
}

TEST_CASE("feedback start with a small copy and grow it when one falls short") {
  Feedback::ForThread feedback;
  const StackPiece piece = {0x10000, std::vector<std::uint8_t>(0x1000), 0x900000};
  CHECK(feedback.reach() < 0x10000);
  CHECK_FALSE(feedback.learn(piece, 0x10800, true));
  CHECK(feedback.root() == 0x10800);
  CHECK(feedback.reach() < 0x10000);
  CHECK(feedback.learn(piece, 0x110000, false));
  CHECK(feedback.root() == 0);
  CHECK(feedback.reach() > 0x100000);
  CHECK_FALSE(feedback.learn(piece, 0x110000, false));
}

TEST_CASE("feedback keep no root for a thread that runs on several stacks of one pool") {
  Feedback::ForThread feedback;
  for (const std::uint64_t stack : {0x800000, 0x100000, 0x800000})
    feedback.learn({stack, std::vector<std::uint8_t>(0x1000), 0x900000}, stack + 0x800, true);
  CHECK(feedback.root() == 0);
}

}  // namespace
}  // namespace sampler::attach
