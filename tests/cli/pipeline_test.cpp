#include "cli/recorder/pipeline.h"

#include <future>

#include "tests/cli/synthetic_target.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;
using Times = std::vector<attach::Duration>;

attach::Duration time_in(const output::Profile& profile) {
  attach::Duration time{};
  for (const output::Stack& stack : profile.stacks) time += attach::Duration(stack.weight);
  return time;
}

// Holds up whoever passes it until it is opened.
class Barrier {
 public:
  void pass() {
    was_reached_ = true;
    // Not for ever, so that a test that fails also ends.
    opened_.wait_for(1min);
  }
  void await_arrival() const {
    test::wait_until("a thread at the barrier", [&] { return was_reached_.load(); });
  }
  void open() { open_.set_value(); }

 private:
  std::atomic<bool> was_reached_ = false;
  std::promise<void> open_;
  std::shared_future<void> opened_ = open_.get_future();
};

// The test stands in for the engine and the disk.
struct Line {
  Pipeline& start(LiveView view = {}) {
    const auto save = [this](const Recording::Result& result) {
      if (!before_write()) return false;
      written.push_back(time_in(result.profile));
      return true;
    };
    return pipeline.emplace(options, 1, WriterThread::Jobs{save}, std::move(view), samples, stop,
                            ResolverEnvironment{.detectors = test::synthetic_detectors});
  }

  void sample(attach::Duration weight) {
    pipeline->sink().accept(target.batch({thread.stack({1, 2}, attach::Clock::now(), weight)}));
  }
  void end_interval() { pipeline->sink().end_interval({attach::Ending::interval, "test"}); }
  void await_samples(std::uint64_t count) const {
    test::wait_until("the samples to be counted", [&] { return samples == count; });
  }
  // Returns the time in the last profile.
  attach::Duration finish() { return time_in(pipeline->finish({attach::Ending::asked, "test"}).result().profile); }

  RecordOptions options = {.sampling = {.every = 1s}};
  test::SyntheticTarget target;
  test::SyntheticThread thread{1};
  std::function<bool()> before_write = [] { return true; };
  Times written;
  Barrier barrier;
  std::atomic<std::uint64_t> samples = 0;
  std::atomic<bool> stop = false;
  std::optional<Pipeline> pipeline;
};

TEST_CASE_METHOD(Line, "samples are counted while a write stalls and each interval gets its file") {
  before_write = [&] { return barrier.pass(), true; };
  start();
  for (const attach::Duration weight : {1ms, 2ms, 4ms}) {
    sample(weight);
    end_interval();
    barrier.await_arrival();
  }
  sample(8ms);
  await_samples(4);
  barrier.open();
  CHECK(finish() == 8ms);
  CHECK(written == Times{1ms, 2ms, 4ms});
}

TEST_CASE_METHOD(Line, "intervals share a file when too many wait to be written") {
  before_write = [&] { return barrier.pass(), true; };
  start();
  constexpr int count = 2 * NamingThread::most_intervals;
  for (int interval = 0; interval < count; ++interval) {
    sample(1ms);
    end_interval();
    barrier.await_arrival();
  }
  sample(1ms);
  await_samples(count + 1);
  barrier.open();
  const attach::Duration last = finish();
  CHECK(written == Times(NamingThread::most_intervals + 1, 1ms));
  CHECK(last == 1ms * (count - NamingThread::most_intervals));
}

TEST_CASE_METHOD(Line, "the samples of a write that fails go into the next file") {
  before_write = [writes = 0]() mutable { return ++writes != 2; };
  start();
  for (const attach::Duration weight : {1ms, 2ms, 4ms}) {
    sample(weight);
    end_interval();
  }
  CHECK(finish() == 0ms);
  CHECK(written == Times{1ms, 6ms});
}

TEST_CASE_METHOD(Line, "without intervals each profile that is saved holds all that came before") {
  options.sampling.every.reset();
  start();
  sample(1ms);
  end_interval();
  sample(2ms);
  CHECK(finish() == 3ms);
  CHECK(written == Times{1ms});
}

TEST_CASE_METHOD(Line,
                 "a live view gets the statistics of each interval and only those that were asked for are saved") {
  options.sampling.every.reset();
  double queued_s = 0;
  start([&](const output::Profile& profile, attach::Duration) {
    if (profile.statistics) queued_s += profile.statistics->queued_s;
  });
  for (const bool was_requested : {false, true, false}) {
    sample(1ms);
    pipeline->sink().end_interval(
        {.ending = attach::Ending::interval, .was_requested = was_requested, .queued = 5s});
  }
  CHECK(finish() == 3ms);
  CHECK(written == Times{2ms});
  CHECK(queued_s == 15);
}

TEST_CASE_METHOD(Line, "samples are counted while the naming thread stalls") {
  attach::Duration shown{};
  start([&](const output::Profile& profile, attach::Duration) {
    barrier.pass();
    shown += time_in(profile);
  });
  sample(1ms);
  end_interval();
  barrier.await_arrival();
  sample(2ms);
  end_interval();
  await_samples(2);
  barrier.open();
  CHECK(finish() == 0ms);
  CHECK(shown == 3ms);
}

TEST_CASE_METHOD(Line, "a resolver that stalls holds the engine back and loses nothing") {
  target.process->on_catch_up = [&] { barrier.pass(); };
  attach::BatchSink& sink = start().sink();
  constexpr std::size_t copy_size = 1U << 20;
  std::size_t accepted = 0;
  for (; !sink.feedback.is_behind() && accepted < 100; ++accepted) {
    attach::RawSample raw = thread.stack({1, 2}, attach::Clock::now(), 1ms);
    raw.snapshot.stack.front().bytes.resize(copy_size);
    sink.accept(target.batch({std::move(raw)}));
  }
  CHECK(accepted == attach::Feedback::most_queued_bytes / copy_size);
  barrier.open();
  await_samples(accepted);
  CHECK_FALSE(sink.feedback.is_behind());
  CHECK(finish() == 1ms * accepted);
}

TEST_CASE_METHOD(Line, "a resolver that fails asks to stop and keeps what it has counted") {
  start();
  sample(1ms);
  await_samples(1);
  const test::SyntheticTarget faulty;
  faulty.process->on_catch_up = [] { throw std::bad_alloc(); };
  pipeline->sink().accept(faulty.batch({}));
  CHECK(finish() == 1ms);
  CHECK(stop);
  CHECK(pipeline->failure());
}

TEST_CASE_METHOD(Line, "a naming thread that fails leaves its intervals to the last profile") {
  start([](const output::Profile&, attach::Duration) { throw std::bad_alloc(); });
  sample(1ms);
  end_interval();
  sample(2ms);
  CHECK(finish() == 3ms);
  CHECK(stop);
  CHECK(pipeline->failure());
}

}  // namespace
}  // namespace sampler::cli
