#pragma once

#include <map>

#include "cli/resolve/resolver.h"
#include "tests/fuzz/fake_process.h"

// A process, a runtime and a clock for the stages behind an engine.
namespace sampler::test {

// What its runtime has told so far is up to the test.
struct SyntheticProcess : FakeProcess {
  SyntheticProcess() : FakeProcess({}) {}
  attach::FileBytes open_mapped_file(const attach::Region& region) const override {
    return attach::open_file(region.path);
  }

  std::atomic<attach::Time> known_until = attach::Time::max();
  std::map<std::uint64_t, std::string> names;
  std::vector<unwind::Pause> pauses;
  std::function<void()> on_catch_up = [] {};
};

// A stack is a list of return addresses, of which 0 is the root's.
class SyntheticRuntime final : public unwind::Runtime {
 public:
  explicit SyntheticRuntime(const unwind::RuntimeContext& context)
      : context_(context), process_(dynamic_cast<const SyntheticProcess&>(*context.process)) {}

  std::optional<Step> step(unwind::Cursor& cursor, unwind::Frames& frames) override {
    const symbols::MappedCode* code = cursor.space.find(cursor.registers.pc());
    frames.push_back(code != nullptr ? unwind::Frame{code->module->id(), cursor.registers.pc() - code->bias}
                                     : unwind::Frame{symbols::anonymous_code, cursor.registers.pc()});
    const auto caller = cursor.stack.read(cursor.registers.sp());
    if (!caller || *caller == 0) return Step{caller ? unwind::WalkEnd::root : unwind::WalkEnd::outside_snapshot};
    cursor.registers.set(attach::reg::pc, *caller);
    cursor.registers.set(attach::reg::sp, cursor.registers.sp() + 8);
    return Step();
  }

  bool catch_up(const symbols::AddressSpace& /*space*/) override {
    process_.on_catch_up();
    return true;
  }
  attach::Time known_until() const override { return process_.known_until; }
  void add_to(unwind::RuntimeReport& report) override { report.names.insert("synthetic"); }

  void resolve(const unwind::WalkedSample& sample, unwind::RuntimeState& state) override {
    state.knows_collections = true;
    for (unwind::Frame& frame : sample.frames) {
      const auto name =
          frame.code == symbols::anonymous_code ? process_.names.find(frame.offset) : process_.names.end();
      if (name != process_.names.end()) frame = context_.frame_in(context_.add_method({{{name->second}}, true}));
    }
  }

  std::vector<unwind::Pause> pauses_between(attach::Time start, attach::Time end) const override {
    std::vector<unwind::Pause> pauses = process_.pauses;
    std::erase_if(pauses, [&](const unwind::Pause& pause) { return pause.end <= start || pause.start >= end; });
    return pauses;
  }

 private:
  const unwind::RuntimeContext& context_;
  const SyntheticProcess& process_;
};

inline const std::array<unwind::Detector, 1> synthetic_detectors = {
    [](const unwind::RuntimeContext& context, const symbols::AddressSpace&) -> std::unique_ptr<unwind::Runtime> {
      return std::make_unique<SyntheticRuntime>(context);
    }};

// Makes what an engine would send of one thread.
struct SyntheticThread {
  explicit SyntheticThread(int id)
      : label(std::make_shared<const attach::ThreadLabel>(attach::ThreadLabel{1, id, "shop", "worker"})) {}

  // `calls` are leaf first. Only the first `copied` of them can be found in the copy.
  attach::RawSample stack(std::vector<std::uint64_t> calls, attach::Time time, attach::Duration weight,
                          std::size_t copied = SIZE_MAX) const {
    constexpr std::uint64_t sp = 0x10000;
    attach::RawSample raw = {attach::RawSample::Kind::new_stack, label, feedback, weight, 1, nullptr, {time}};
    raw.snapshot.registers.set(attach::reg::pc, calls.front());
    raw.snapshot.registers.set(attach::reg::sp, sp);
    calls.push_back(0);
    calls.resize(std::min(calls.size(), copied));
    const auto* callers = reinterpret_cast<const std::uint8_t*>(calls.data() + 1);
    raw.snapshot.stack.push_back({sp, {callers, callers + 8 * (calls.size() - 1)}, sp + attach::max_stack_bytes});
    return raw;
  }

  attach::RawSample wait(std::vector<std::uint64_t> calls, attach::Time time) const {
    attach::RawSample raw = stack(std::move(calls), time, {});
    raw.count = 0;
    raw.wait_info = std::make_shared<const attach::WaitInfo>(attach::WaitInfo{.call = "futex"});
    return raw;
  }

  attach::RawSample more(attach::RawSample::Kind kind, attach::Time time, attach::Duration weight,
                         std::uint64_t count = 0) const {
    return {kind, label, feedback, weight, count, nullptr, {time}};
  }

  std::shared_ptr<const attach::ThreadLabel> label;
  std::shared_ptr<attach::Feedback::ForThread> feedback = std::make_shared<attach::Feedback::ForThread>();
};

struct SyntheticTarget {
  attach::Batch batch(std::vector<attach::RawSample> samples, bool is_last = false) const {
    return {process, code, std::move(samples), is_last};
  }

  std::shared_ptr<SyntheticProcess> process = std::make_shared<SyntheticProcess>();
  std::shared_ptr<const attach::MemoryMap> code = std::make_shared<const attach::MemoryMap>();
};

}  // namespace sampler::test
