// The live engine, against a stand-in for Windows.
#include "attach/etw/etw_engine.h"

#include <condition_variable>
#include <set>

#include "tests/fuzz/fake_process.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

using namespace attach;
using namespace std::chrono_literals;

struct FakeWindows {
  std::set<std::string> sessions = {"Someone else's"};
  Duration interval = 7ms;
  bool is_sampling = false;
  bool was_sampling_at_start = false;
  etw::Losses losses = {3, 0};
  Words calls;
  std::function<bool(std::size_t number, const std::string& call)> fails = [](const auto&...) { return false; };
  std::function<void()> crash_action;
  std::function<void()> on_look = [] {};
  std::vector<etw::Event> events = small_trace().events();
  std::function<void(etw::Event)> deliver;  // once those have been
  std::atomic<bool> can_deliver = false;

  bool is_as_it_was() const { return sessions == FakeWindows().sessions && interval == 7ms && !crash_action; }
};

// Each look at its clock moves that on by a second.
class FakeCalls final : public etw::TraceCalls {
 public:
  explicit FakeCalls(FakeWindows& windows) : windows_(windows) {}

  void claim() override { call("claim"); }
  Words session_names() override { return call("list"), Words(windows_.sessions.begin(), windows_.sessions.end()); }
  Duration interval() override { return call("interval"), windows_.interval; }
  void set_interval(Duration interval) override { call("set interval"), windows_.interval = interval; }
  void start(const std::string& name) override { call("start"), windows_.sessions.insert(name_ = name); }
  void start_sampling() override { call("sample"), windows_.is_sampling = true; }
  void enable(etw::Provider, std::uint64_t, std::optional<ProcessId>) override { call("enable"); }
  etw::Losses losses() override { return call("lost"), windows_.losses; }
  void let_start(const Process&) override { windows_.was_sampling_at_start = windows_.is_sampling; }
  void open() override { call("open"); }

  void stop(const std::string& name) override {
    call("stop");
    windows_.sessions.erase(name);
    if (name == name_) close();
  }

  void consume(const std::function<void(etw::Event)>& take) override {
    if (windows_.fails(SIZE_MAX, "consume")) throw Error("consume failed", "");
    for (const etw::Event& event : windows_.events) take(event);
    windows_.deliver = take;
    windows_.can_deliver = true;
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return has_ended_; });
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    ended_.notify_all();
  }

  etw::Stamp now() override { return windows_.on_look(), std::exchange(now_, now_ + frequency()); }
  std::int64_t frequency() override { return TraceBuilder::frequency; }
  void on_crash(std::function<void()> action) override { windows_.crash_action = std::move(action); }

 private:
  void call(const std::string& name) {
    windows_.calls.push_back(name);
    if (windows_.fails(windows_.calls.size() - 1, name)) throw Error(name + " failed", "");
  }

  FakeWindows& windows_;
  std::string name_;
  etw::Stamp now_ = 0;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
};

struct StandIn final : Engine {
  std::string_view name() const override { return "suspend"; }
  bool needs_ptrace() const override { return false; }
  void prepare() override {}
  SamplingStats run(const Processes&, const SamplingOptions&, BatchSink&, const Requests&) override {
    return {Ending::duration, name()};
  }
};

struct Shop final : FakeProcess {
  Shop() : FakeProcess({}) {}
  ProcessId id() const override { return 8; }
  bool is_alive() const override { return true; }
};

struct Outcome final : BatchSink {
  void accept(Batch batch) override {
    if (is_broken) throw std::bad_alloc();
    for (const RawSample& sample : batch.samples) {
      threads.push_back(sample.label->thread_id);
      weight += sample.weight;
      frames += sample.snapshot.ready_frames.size();
    }
  }
  void end_interval(SamplingStats) override { ++cuts; }

  void record(FakeWindows& windows, const SamplingOptions& options = {.period = 2ms, .duration = 3s}) {
    std::atomic<bool> never = false;
    stats = etw::EtwEngine("etw", std::make_unique<FakeCalls>(windows), std::make_unique<StandIn>())
                .run({std::make_shared<Shop>()}, options, *this, {never, never});
  }

  bool is_broken = false;
  SamplingStats stats;
  std::vector<int> threads;
  Duration weight{};
  std::size_t frames = 0;
  int cuts = 0;
};

TEST_CASE("a live session gives the target's samples and leaves the machine as it was") {
  FakeWindows windows;
  Duration while_sampling{};
  windows.on_look = [&] { while_sampling = windows.interval; };
  Outcome outcome;
  outcome.record(windows);
  CHECK(outcome.stats.engine == "etw");
  CHECK(!outcome.stats.engine_problem);
  CHECK(outcome.threads == std::vector{12, 12, 12});
  CHECK(outcome.weight == 6ms);
  CHECK(outcome.stats.lost_records == 3);
  CHECK(while_sampling == 2ms);
  CHECK(windows.was_sampling_at_start);
  CHECK(windows.is_as_it_was());
}

TEST_CASE("whichever call of a live session fails the machine is left as it was") {
  FakeWindows unharmed;
  Outcome().record(unharmed);
  const std::size_t last_to_start = std::ranges::find(unharmed.calls, "sample") - unharmed.calls.begin();
  REQUIRE(last_to_start >= 8);
  for (std::size_t failing = 0; failing < unharmed.calls.size(); ++failing) {
    INFO(unharmed.calls[failing]);
    FakeWindows windows;
    windows.fails = [&](std::size_t number, const std::string&) { return number == failing; };
    Outcome outcome;
    outcome.record(windows);
    CHECK(windows.is_as_it_was());
    CHECK(outcome.stats.engine == (failing <= last_to_start ? "suspend" : "etw"));
    CHECK(outcome.threads.size() == (failing <= last_to_start ? 0 : 3));
    if (failing <= last_to_start)
      CHECK_HAS(outcome.stats.engine_problem.value().what(), unharmed.calls[failing] + " failed");
  }
}

TEST_CASE("a session that cannot be consumed gives way to suspension") {
  FakeWindows windows;
  windows.fails = [](std::size_t, const std::string& call) { return call == "consume"; };
  Outcome outcome;
  outcome.record(windows, {});
  CHECK(outcome.stats.engine == "suspend");
  CHECK_HAS(outcome.stats.engine_problem.value().what(), "consume failed");
  CHECK(windows.is_as_it_was());
}

TEST_CASE("a session that cannot be stopped is told of and cleared by the next run") {
  FakeWindows windows;
  windows.fails = [&](std::size_t, const std::string& call) {
    return (call == "stop" || call == "set interval") && windows.is_sampling;
  };
  Outcome outcome;
  outcome.record(windows);
  CHECK(outcome.threads.size() == 3);
  CHECK_HAS(outcome.stats.engine_problem.value().what(), "ETW did not end well");
  REQUIRE(windows.sessions.size() == 2);
  REQUIRE(windows.interval == 2ms);
  windows.fails = FakeWindows().fails;
  Outcome().record(windows);
  CHECK(windows.is_as_it_was());
}

TEST_CASE("a crash or an exception leaves no session") {
  FakeWindows windows;
  Outcome outcome;
  outcome.is_broken = true;
  CHECK_THROWS_AS(outcome.record(windows), std::bad_alloc);
  CHECK(windows.is_as_it_was());

  bool was_undone = false;
  windows.on_look = [&] {
    if (!windows.crash_action || was_undone) return;
    windows.crash_action();
    was_undone = windows.sessions.size() == 1 && windows.interval == 7ms;
  };
  Outcome().record(windows);
  CHECK(was_undone);
}

TEST_CASE("a live session follows children and cuts intervals") {
  TraceBuilder trace = small_trace();
  trace.process(etw::opcode::start, 24, "child.exe", 8);
  trace.thread(etw::opcode::start, 24, 28);
  trace.sample(28, 0x10010);
  FakeWindows windows;
  windows.events = trace.events();
  Outcome outcome;
  outcome.record(windows, {.duration = 12s, .every = 3s, .children = true});
  std::ranges::sort(outcome.threads);
  CHECK(outcome.threads == std::vector{12, 12, 12, 28});
  CHECK(outcome.cuts == 3);
}

TEST_CASE("a sample waits for its stack however late events come") {
  TraceBuilder trace = small_trace();
  const etw::Stamp sample = trace.sample(12, 0x10010);
  FakeWindows windows;
  windows.events = trace.events();
  trace.stack(sample, 8, 12, {0x10010, 0x70031});
  int seconds = 0;
  windows.on_look = [&] {
    if (++seconds != 8) return;
    wait_until("the first events have come", [&] { return windows.can_deliver.load(); });
    windows.deliver(trace.events().back());
  };
  Outcome outcome;
  outcome.record(windows, {.duration = 20s});
  CHECK(outcome.frames == 3 * 3 + 2);
}

TEST_CASE("lost buffers are told of as buffers") {
  FakeWindows windows;
  windows.losses = {0, 2};
  Outcome outcome;
  outcome.record(windows);
  CHECK(outcome.stats.lost_records == 0);
  CHECK_HAS(outcome.stats.engine_problem.value().what(), "Windows lost 2 buffers of events");
}

TEST_CASE("wall mode starts no session") {
  FakeWindows windows;
  Outcome outcome;
  outcome.record(windows, {Mode::wall});
  CHECK(outcome.stats.engine == "suspend");
  CHECK(windows.calls.empty());
}

}  // namespace
}  // namespace sampler::test
