#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "attach/sampling_stats.h"
#include "attach/target/thread.h"
#include "symbols/jit/jit_module.h"
#include "unwind/frame_stepper.h"
#include "unwind/runtimes/options.h"
#include "unwind/runtimes/stacked_event.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind {

// A process, and what its runtimes share with the rest of a recording.
struct RuntimeContext {
  std::shared_ptr<const attach::Process> process;
  symbols::ModuleSet& modules;
  RuntimeOptions options;
  // Those that its runtimes have added. They are kept for as long as the process is.
  std::shared_ptr<symbols::JitModule::MethodIds> methods = std::make_shared<symbols::JitModule::MethodIds>();

  symbols::JitModule::MethodId add_method(symbols::Naming naming, symbols::JitModule::Lines lines = {}) const {
    return *methods->insert(modules.jit().add(std::move(naming), std::move(lines))).first;
  }
  symbols::JitModule::MethodId add_unnamed_method(std::uint64_t address) const {
    return *methods->insert(modules.jit().add_unnamed(address)).first;
  }
  Frame frame_in(symbols::JitModule::MethodId method, std::uint64_t offset = 0) const {
    return {symbols::jit_code, modules.jit().address_of(method, offset)};
  }
  // A frame that is only a text, such as "[native frames not known]".
  Frame marker(const std::string& text, symbols::CodeKind kind) const {
    return frame_in(add_method({{{text, text}}, true, {kind}}));
  }
};

// An unwound sample, once the runtime has reported on the moment when it was taken.
struct WalkedSample {
  attach::Time sampled;
  attach::Time walked;
  const attach::ThreadLabel& thread;
  Frames& frames;
  WalkEnd& end;
  bool is_blocked = false;                      // so the stack stands for a while, and not for this moment only
  std::span<const attach::CaptureNotes> notes;  // only the first word of each
};

// What the runtime was doing at a moment.
struct RuntimeState {
  bool knows_collections = false;
  std::optional<int> generation;  // that was being collected
  std::optional<Activity> activity;
  std::string domain;
  std::optional<bool> holds_gil;

  auto operator<=>(const RuntimeState&) const = default;
};

// Every managed thread was stopped for a collection.
struct Pause {
  attach::Time start;
  attach::Time end;
  int generation = 0;
};

struct RuntimeReport {
  std::set<std::string> names;            // ".NET 8.0.15"
  std::set<std::string> shown;            // for `doctor`: what its frames will tell
  std::set<std::string> hidden_inlining;  // what was sampled that hides inlined calls, and how to show them
  bool knows_collections = false;
  bool has_events = false;                     // those that were asked for
  std::array<std::uint64_t, 3> collections{};  // by their oldest generation
  attach::Duration paused{};
  attach::Duration longest_pause{};
  std::map<std::string, std::uint64_t> exceptions;  // by type
  std::uint64_t allocated_bytes = 0;
  std::uint64_t contentions = 0;
  attach::Duration contended{};
  std::uint64_t lost_events = 0;
  attach::Duration unheard{};  // for which it was asked for events and did not answer
  std::uint64_t rejected_records = 0;
  std::map<std::string, std::string> problems;  // and what repairs each

  void append(const RuntimeReport& later);
};

// What one runtime in one process needs. One thread owns it. Stacks are walked at once, while the code that they
// pass through is still there. What the runtime says of that moment may come later, and `resolve` then adds it.
class Runtime : public FrameStepper {
 public:
  // Before each round of walks, and now and then. False if the runtime is no longer there, as after `exec`.
  virtual bool catch_up(const symbols::AddressSpace& space) = 0;

  // No more stacks will be walked.
  virtual void stop() {}

  // All that it will ever say of the time before this has come.
  virtual attach::Time known_until() const { return attach::Time::max(); }

  // Names the frames that the walk left as `anonymous_code`, and may cut the stack short.
  virtual void resolve(const WalkedSample& sample, RuntimeState& state) = 0;

  virtual std::vector<Pause> pauses_between(attach::Time /*start*/, attach::Time /*end*/) const { return {}; }

  // Adds those that have come since the last call, in the order of their ends.
  virtual void take_events(std::deque<StackedEvent>& /*events*/) {}

  // Adds the names that it has for its threads, of which the system may keep only a part, or nothing.
  virtual void list_thread_names(attach::ThreadNames& /*names*/) {}

  // Each call reads memory afresh, and may come after `stop`. A layout that fails its check adds nothing here, and
  // one problem to the report.
  virtual void read_waits(const Look& /*look*/, RuntimeThreads& /*threads*/) {}
  virtual void read_tasks(const Look& /*look*/, std::vector<Task>& /*tasks*/) {}

  // Adds what has happened since the last call.
  virtual void add_to(RuntimeReport& report) = 0;
};

// Null unless the process has such a runtime.
using Detector = std::unique_ptr<Runtime> (*)(const RuntimeContext& context, const symbols::AddressSpace& space);

// For a detector: the first code of a module that `is_runtime`, whose frames then count as a runtime's. Else null.
const symbols::MappedCode* claim_module(const symbols::AddressSpace& space,
                                        const std::function<bool(symbols::Module&)>& is_runtime);

// Those of this system. The first that knows a frame has it.
std::span<const Detector> all_detectors();
// For a process whose memory cannot be read. They need only its modules.
std::span<const Detector> module_detectors();

std::unique_ptr<Runtime> detect_traced_dotnet(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_dotnet(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_dotnet_launcher(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_mono(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_hotspot(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_node(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_python(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_ruby(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_php(const RuntimeContext& context, const symbols::AddressSpace& space);
std::unique_ptr<Runtime> detect_jit_maps(const RuntimeContext& context, const symbols::AddressSpace& space);

}  // namespace sampler::unwind
