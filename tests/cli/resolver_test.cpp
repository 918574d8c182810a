#include <random>

#include "cli/aggregate/interval.h"
#include "tests/cli/synthetic_target.h"
#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;
using attach::Duration;
using attach::Time;
using test::SyntheticTarget;
using test::SyntheticThread;
using Kind = attach::RawSample::Kind;
using Weights = std::map<std::string, Duration>;

// A resolver whose clock moves only when it is told to, and all that has come out of it.
struct Bench : SampleSink {
  void add(const Sample& sample) override {
    std::string text = sample.stack->kind == Stack::Kind::unwound ? "" : "[no stack]";
    for (const unwind::Frame& frame : sample.stack->frames) {
      const bool is_named = frame.code == symbols::jit_code;
      text += (text.empty() ? "" : " ") +
              (is_named ? modules.jit().name(frame.offset).frames[0].name : std::to_string(frame.offset));
    }
    if (sample.stack->end != unwind::WalkEnd::root) text += " ...";
    if (const auto generation = sample.labels.runtime.generation) text += " in gen" + std::to_string(*generation);
    intervals.back()[text] += sample.values.time;
    samples.push_back(sample);
  }
  void end_interval(const attach::SamplingStats& /*stats*/) override { intervals.emplace_back(); }

  void pass(Duration time) {
    now += time;
    resolver.poll();
  }

  Time now = Time() + 1h;
  std::vector<Weights> intervals = {{}};
  std::vector<Sample> samples;
  symbols::ModuleSet modules;
  Resolver resolver{modules, {}, *this, {[this] { return now; }, test::synthetic_detectors}};
  SyntheticTarget target;
  SyntheticThread thread{1};
};

TEST_CASE_METHOD(Bench, "time in the queue comes before a running sample and after a wait") {
  attach::RawSample running = thread.stack({1, 2}, now, 4ms);
  running.queued = 3ms;
  running.snapshot.in_kernel = true;
  attach::RawSample woken = thread.more(Kind::same_stack, now + 10ms, 10ms);
  woken.queued = 2ms;
  resolver.add(target.batch({running, thread.wait({3, 2}, now), woken}));
  using State = attach::ThreadState;
  std::vector<std::tuple<State, Duration, Duration, bool>> spans;
  for (const Sample& sample : samples) {
    if (sample.values.is_zero()) continue;
    CHECK(sample.values.time == sample.end - sample.start);
    spans.emplace_back(sample.labels.state, sample.start - now, sample.end - now, sample.labels.in_kernel);
  }
  CHECK(spans == decltype(spans){{State::queued, -4ms, -1ms, false},
                                 {State::running, -1ms, 0ms, true},
                                 {State::sleeping, 0ms, 8ms, false},
                                 {State::queued, 8ms, 10ms, false}});
  CHECK(intervals.back() == Weights{{"1 2", 4ms}, {"3 2", 10ms}});
}

TEST_CASE_METHOD(Bench, "a sample has its thread and its span of time") {
  resolver.add(target.batch({thread.stack({1, 2}, now, 3ms)}));
  REQUIRE(samples.size() == 1);
  CHECK(samples[0].thread->thread_name == "worker");
  CHECK(samples[0].start == now - 3ms);
  CHECK(samples[0].end == now);
  CHECK(samples[0].values == Values{1, 3ms});
}

TEST_CASE_METHOD(Bench, "a sample waits for a late name") {
  target.process->known_until = now - 1s;
  resolver.add(target.batch({thread.stack({1, 2}, now, 3ms), thread.more(Kind::same_stack, now, 2ms)}));
  pass(400ms);
  CHECK(samples.empty());
  target.process->names[1] = "parse";
  target.process->known_until = now;
  pass(30ms);
  CHECK(intervals[0] == Weights{{"parse 2", 5ms}});
  CHECK_FALSE(resolver.is_waiting());
}

TEST_CASE_METHOD(Bench, "a sample goes on without a name that never comes") {
  target.process->known_until = now - 1s;
  resolver.add(target.batch({thread.stack({1, 2}, now, 3ms)}, true));
  pass(Resolver::longest_wait);
  CHECK(samples.empty());
  pass(30ms);
  CHECK(intervals[0] == Weights{{"1 2", 3ms}});
}

TEST_CASE_METHOD(Bench, "samples stop waiting for names when they take too much memory") {
  target.process->known_until = now - 1s;
  const std::vector<std::uint64_t> calls(1U << 19, 1);
  const std::size_t fitting = Resolver::most_waiting_bytes / (calls.size() * sizeof(unwind::Frame)) - 1;
  for (std::size_t count = 0; count < fitting; ++count) resolver.add(target.batch({thread.stack(calls, now, 1ms)}));
  CHECK(samples.empty());
  resolver.add(target.batch({thread.stack(calls, now, 1ms)}));
  CHECK(samples.size() == 1);
}

TEST_CASE_METHOD(Bench, "a process that is slow to give its names delays no other") {
  const SyntheticTarget slow;
  slow.process->known_until = now - 1s;
  resolver.add(slow.batch({SyntheticThread(2).stack({7}, now, 1ms)}));
  resolver.add(target.batch({thread.stack({1}, now, 2ms)}));
  CHECK(intervals[0] == Weights{{"1", 2ms}});
}

TEST_CASE_METHOD(Bench, "a late sample counts in the interval in which it was taken") {
  const SyntheticTarget slow;
  slow.process->known_until = now - 1s;
  resolver.add(slow.batch({SyntheticThread(2).stack({7}, now, 1ms)}));
  resolver.end_interval({});
  resolver.add(target.batch({thread.stack({1}, now, 2ms)}));
  CHECK(intervals == std::vector<Weights>{{}});
  slow.process->known_until = now;
  pass(30ms);
  CHECK(intervals == std::vector<Weights>{{{"7", 1ms}}, {{"1", 2ms}}});
}

TEST_CASE_METHOD(Bench, "the next whole stack stands in for a truncated one that it continues") {
  resolver.add(target.batch({thread.stack({1, 2, 3, 4}, now, 5ms, 2), thread.stack({9, 2, 3, 4}, now, 1ms)}));
  CHECK(intervals[0] == Weights{{"9 2 3 4", 6ms}});
  REQUIRE(samples.size() == 2);
  CHECK(samples[0].values.samples + samples[1].values.samples == 1);
}

TEST_CASE_METHOD(Bench, "a truncated stack stays truncated if no whole one can stand in") {
  resolver.add(target.batch({thread.stack({1, 2, 3, 4}, now, 5ms, 2)}));
  CHECK(samples.empty());
  SECTION("the next goes elsewhere") { resolver.add(target.batch({thread.stack({9, 8, 7, 6}, now, {})})); }
  SECTION("the next is shallow") { resolver.add(target.batch({thread.stack({2}, now, {})})); }
  SECTION("the interval ends") { resolver.end_interval({}); }
  SECTION("the process exits") { resolver.add(target.batch({}, true)); }
  SECTION("the thread exits") {
    thread.feedback.reset();
    resolver.forget_unused();
  }
  CHECK(intervals[0].at("1 2 ...") == 5ms);
}

TEST_CASE_METHOD(Bench, "truncated samples stop waiting when they take too much memory") {
  const std::vector<std::uint64_t> calls(1U << 17, 1);
  const std::size_t fitting = ThreadHistory::most_truncated_bytes / (calls.size() * sizeof(unwind::Frame)) - 1;
  for (const std::size_t earlier : {std::size_t{0}, fitting + 1}) {
    for (std::size_t count = 0; count <= fitting; ++count)
      resolver.add(target.batch({thread.stack(calls, now, 1ms, calls.size())}));
    CHECK(samples.size() == earlier + 1);
    resolver.flush();
  }
}

TEST_CASE_METHOD(Bench, "a wait is one slice of the timeline until it ends or a long pause splits it") {
  target.process->pauses = {{now + 60ms, now + 90ms, 2}};
  resolver.add(target.batch({thread.wait({1, 2}, now), thread.more(Kind::same_stack, now + 10ms, 10ms, 10),
                             thread.more(Kind::same_stack, now + 30ms, 20ms, 20), thread.wait({1, 2}, now + 30ms),
                             thread.more(Kind::same_stack, now + 100ms, 70ms, 70)}));
  Totals totals;
  SampleTimes times;
  for (const Sample& sample : samples) {
    if (!sample.values.is_zero()) times.add(totals.add(sample), sample);
  }
  std::vector<std::array<std::int64_t, 3>> slices;
  for (const output::Slice& slice :
       times.timeline({.end = now + 1s, .duration = 1s}, 1ms, totals.rows_of({})).slices)
    slices.push_back({slice.start / output::millisecond, slice.end / output::millisecond, slice.samples});
  CHECK(slices == decltype(slices){{0, 30, 30}, {30, 60, 30}, {60, 90, 30}, {90, 100, 10}});
}

TEST_CASE_METHOD(Bench, "a wait goes on into the next interval and is split by the pauses in it") {
  resolver.add(target.batch({thread.wait({1, 2}, now), thread.more(Kind::same_stack, now + 10ms, 10ms, 10)}));
  resolver.end_interval({});
  resolver.forget_unused();
  target.process->pauses = {{now + 5ms, now + 12ms, 0}, {now + 50ms, now + 53ms, 0}, {now + 60ms, now + 90ms, 2}};
  resolver.add(target.batch({thread.more(Kind::same_stack, now + 110ms, 100ms, 100)}));
  CHECK(intervals ==
        std::vector<Weights>{{{"1 2", 10ms}}, {{"1 2", 65ms}, {"1 2 in gen0", 5ms}, {"1 2 in gen2", 30ms}}});
  Totals totals;
  for (const Sample& sample : samples) {
    if (!sample.values.is_zero()) totals.add(sample);
  }
  CHECK(totals.sum() == Values{110, 110ms});
}

TEST_CASE_METHOD(Bench, "a library and a method are forgotten once nothing can be in them") {
  const attach::Region library = {
      .start = 0x100000, .end = 0x200000, .inode = 1, .path = test::system_library("libm.so.6")};
  target.process->names[1] = "parse";
  resolver.add(target.batch({}));
  const auto without = std::exchange(target.code, std::make_shared<const attach::MemoryMap>(1, library));
  resolver.add(target.batch({thread.wait({0x100010, 1}, now)}));
  const unwind::Frames frames = samples.at(0).stack->frames;
  const std::weak_ptr<symbols::ModuleNames> names = modules[frames[0].code].names();

  target.code = without;
  resolver.add(target.batch({}));
  resolver.forget_unused();
  CHECK_FALSE(names.expired());
  resolver.add(target.batch({thread.stack({2}, now, 1ms)}));
  resolver.forget_unused();
  CHECK(names.expired());

  CHECK(modules.jit().name(frames[1].offset).frames[0].name == "parse");
  resolver.add(target.batch({}, true));
  resolver.forget_unused();
  CHECK_THROWS(modules.jit().name(frames[1].offset));
  CHECK(target.process.use_count() == 1);
}

TEST_CASE("each interval gets the weight that was sampled in it whatever happens") {
  const unsigned seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Bench bench;
  std::array<SyntheticTarget, 3> targets;
  std::vector<SyntheticThread> threads(2 * targets.size(), SyntheticThread(0));
  for (SyntheticThread& thread : threads) thread = SyntheticThread(1);
  std::vector<Duration> sampled = {{}};
  for (int step = 0; step < 500; ++step) {
    const std::size_t index = random() % threads.size();
    SyntheticThread& thread = threads[index];
    SyntheticTarget& target = targets[index / 2];
    const Time now = bench.now;
    const std::vector<std::uint64_t> calls = {1 + random() % 3, 4 + random() % 2, 6, 7};
    const Duration weight = 1us * (random() % 5000);
    const auto add = [&](attach::RawSample raw) {
      sampled.back() += raw.weight;
      bench.resolver.add(target.batch({std::move(raw)}));
    };
    const std::vector<std::function<void()>> events = {
        [&] { add(thread.stack(calls, now, weight)); },
        [&] { add(thread.stack(calls, now, weight, 1 + random() % 3)); },
        [&] { add(thread.wait(calls, now)); },
        [&] { add(thread.more(Kind::same_stack, now, weight, 3)); },
        [&] { add(thread.more(random() % 2 == 0 ? Kind::unsampled : Kind::not_stopped, now, weight)); },
        [&] {
          target.process->pauses.push_back({now - 1ms, now, static_cast<int>(random() % 3)});
        },
        [&] { target.process->known_until = now - 100ms * (random() % 3); },
        [&] { target.process->names[calls[0]] = "late"; },
        [&] { thread = SyntheticThread(step); },
        [&] { bench.resolver.forget_unused(); },
        [&] {
          bench.resolver.add(std::exchange(target, {}).batch({}, true));
          for (const std::size_t each : {index, index ^ 1}) threads[each] = SyntheticThread(step);
        },
        [&] {
          bench.resolver.end_interval({});
          sampled.emplace_back();
        }};
    events[random() % events.size()]();
    bench.pass(1ms * (1 + random() % 100));
  }
  bench.resolver.end_interval({});
  bench.pass(2 * Resolver::longest_wait);
  sampled.emplace_back();

  std::vector<Duration> counted;
  for (const Weights& interval : bench.intervals) {
    Duration& sum = counted.emplace_back();
    for (const auto& [stack, weight] : interval) sum += weight;
  }
  CHECK(counted == sampled);
  CHECK(std::ranges::all_of(bench.samples, [](const Sample& sample) { return sample.values.time >= Duration(); }));
}

}  // namespace
}  // namespace sampler::cli
