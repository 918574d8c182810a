// CoreCLR. Its precompiled code is in modules that need nothing from here.
#include <fmt/core.h>

#include "unwind/runtimes/dotnet/activity_marker.h"
#include "unwind/runtimes/dotnet/collection_log.h"
#include "unwind/runtimes/dotnet/jit_code.h"
#include "unwind/runtimes/dotnet/launcher.h"
#include "unwind/runtimes/dotnet/threads.h"
#include "unwind/runtimes/dotnet/version.h"

namespace sampler::unwind {
namespace {

using namespace dotnet;
using namespace std::chrono_literals;
using attach::Time;
using symbols::Module;

class Dotnet final : public Runtime {
 public:
  Dotnet(const RuntimeContext& context, const symbols::MappedCode& library)
      : context_(context),
        library_(library),
        version_(Version::of(*library.module)),
        objects_(*context.process, version_.release()),
        code_(context, version_.release(), objects_, news_),
        roles_(context.modules),
        marker_(context.modules, *library.module, roles_),
        threads_(context, library, version_.release(), objects_),
        pipe_(context.process, context.options, version_.release()) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    space_ = &space;
    news_ = pipe_.take_news();
    const std::vector<Event> events = std::exchange(news_.events, {});
    code_.catch_up(events);
    for (const Event& event : events) {
      collections_.add(event);
      if (context_.options.wants_stacked_events() && event.time <= stopped_) events_.add(event, began_);
    }
    lost_events_ += news_.lost;
    if (news_.lost > 0) events_.forget_waits();
    delay_ += news_.delay;
    if (news_.known_until == Time::max()) {
      events_.end_waits(std::min(stopped_, attach::Clock::now()));
    } else if (news_.known_until > began_ && !news_.is_silent) {
      events_.cut_long_waits(std::min(stopped_, news_.known_until));
    }
    space.find_module([&](Module& module) {
      if (seen_.insert(module.id()).second && belongs_to_runtime(module))
        module.set_kind(symbols::CodeKind::runtime);
      return false;
    });
    return space.still_has(library_);
  }

  void stop() override {
    stopped_ = std::min(stopped_, attach::Clock::now());
    pipe_.stop();
  }
  Time known_until() const override { return news_.known_until; }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    if (!frames.empty() && marker_.handles_fault(frames.back())) cursor.was_interrupted = true;
    if (context_.options.is_one_look && !frames.empty() && marker_.collects(frames.back())) pipe_.expect_silence();
    if (!cursor.is_in_generated_code()) return std::nullopt;
    const Frame frame = {symbols::anonymous_code, cursor.place()};
    CodeBlock* block = code_.block_at(cursor.space, cursor.place());
    cursor.came_late |= code_.take_freed();
    if (block != nullptr) return step_over(frame, block->place_of(cursor), cursor, frames);
    if (!stub_) stub_ = context_.add_method(symbols::stub_naming());
    return step_over_stub(*context_.process, context_.frame_in(*stub_), cursor, frames);
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    bool has_managed = false;
    for (std::size_t index = 0; index < sample.frames.size(); ++index) {
      Frame& frame = sample.frames[index];
      if (index > 0 && sample.frames[index - 1].code == library_.module->id() && throws(frame, sample.walked))
        sample.frames[index - 1].activity = Activity::exceptions;
      if (frame.code == symbols::anonymous_code && !code_.name(frame, sample.sampled, sample.walked)) {
        sample.frames.resize(index + 1);
        sample.end = WalkEnd::unknown_code;
      }
      has_managed = has_managed || context_.modules[frame.code].holds_managed_code();
    }
    if (has_managed) state.domain = code_.domain();
    has_sampled_methods_ |= has_managed;
    state.knows_collections = knows_collections();
    if (state.knows_collections && !sample.is_blocked) {
      for (const Pause& pause : collections_.pauses_between(sample.sampled, sample.sampled))
        state.generation = pause.generation;
      if (sample.thread.thread_name == ".NET BGC") state.generation = 2;
    }
    state.activity = marker_.mark(sample, state.generation.has_value());
  }

  std::vector<Pause> pauses_between(Time start, Time end) const override {
    return collections_.pauses_between(start, end);
  }

  void take_events(std::deque<StackedEvent>& events) override {
    std::vector<LoggedEvent> all = events_.take();
    threads_.name_locks(all);
    std::optional<symbols::AddressSpace> newer;
    for (LoggedEvent& logged : all) {
      StackedEvent& event = events.emplace_back(std::move(logged.event));
      if (!logged.stack) continue;
      for (const std::uint64_t address : *logged.stack) {
        // No sample may have met that code yet.
        if (!newer && space_->find(address) == nullptr) newer = present_space();
        event.frames.push_back(
            frame_of_event(space_->find(address) != nullptr ? *space_ : *newer, address, event.start));
      }
      event.walk_end = end_of_stack(*logged.stack);
      trim_to_cause(event, context_.modules, roles_);
    }
  }

  void list_thread_names(attach::ThreadNames& names) override { threads_.list_names(names); }
  void read_waits(const Look& look, RuntimeThreads& threads) override { threads_.read_waits(look, threads); }

  void add_to(RuntimeReport& report) override {
    report.names.insert(version_.title());
    if (has_sampled_methods_) report.hidden_inlining.insert(describe_inlining());
    report.knows_collections |= knows_collections();
    report.has_events |= news_.has_listened;
    report.lost_events += std::exchange(lost_events_, 0);
    report.unheard += std::exchange(delay_, {});
    collections_.add_to(report);
    events_.add_to(report);
    threads_.add_to(report);
    if (news_.lacks_rundown) {
      report.problems.emplace(
          fmt::format(
              "process {} has an assembly that can be unloaded, and could crash if asked to list its methods; "
              "those compiled earlier have no tiers, and no names unless they are from a file",
              context_.process->id()),
          "methods that are compiled during a recording have their names and tiers");
    }
    if (!news_.failure) return;
    report.problems.emplace(fmt::format("process {} is named from its memory, with no tiers or events: {}",
                                        context_.process->id(), news_.failure->what()),
                            news_.failure->remedy());
  }

 private:
  std::string describe_inlining() const {
    if (code_.has_inlined_calls())
      return "inlined methods that are one expression, or in precompiled code, count for their callers";
    return fmt::format(".NET's inlined methods are hidden, and count for their callers{}{}",
                       version_.release() < 7 ? "" : "; DOTNET_RichDebugInfo=1 shows many of them",
                       version_.release() < 10 ? "" : ", and DOTNET_JitNoInline=1 stops inlining");
  }

  bool knows_collections() const {
    return context_.options.collections && !context_.options.is_one_look && news_.has_listened;
  }

  // The compilers put a breakpoint after a call that never returns.
  bool throws(const Frame& caller, Time walked) {
    const Module& module = context_.modules[caller.code];
    const attach::Bytes code = caller.code == symbols::anonymous_code ? code_.code_at(caller.offset, walked)
                               : module.holds_managed_code()          ? module.code_at(caller.offset)
                                                                      : attach::Bytes();
    return code.size() > 1 && code[1] == 0xcc;
  }

  symbols::AddressSpace present_space() const {
    attach::MemoryMap map = context_.process->read_map();
    std::erase_if(map, [](const attach::Region& region) { return !region.executable; });
    return {context_.process, std::move(map), context_.modules, *space_};
  }

  // It is a return address, or the start of a method that is being prepared for its first call.
  Frame frame_of_event(const symbols::AddressSpace& space, std::uint64_t address, Time time) {
    const symbols::MappedCode* mapped = space.find(address);
    if (mapped != nullptr && mapped->module->holds_managed_code()) {
      const std::uint64_t offset = address - mapped->bias;
      const auto function = mapped->module->unwind_range(offset);
      return {mapped->module->id(), function && function->start == offset ? offset : offset - 1};
    }
    Frame frame = {symbols::anonymous_code, code_.is_method_start(address, time) ? address : address - 1};
    code_.block_at(space, frame.offset);
    code_.name(frame, time, time);
    return frame;
  }

  const RuntimeContext& context_;
  symbols::MappedCode library_;
  const symbols::AddressSpace* space_ = nullptr;
  Version version_;
  std::set<symbols::ModuleId> seen_;
  std::optional<symbols::JitModule::MethodId> stub_;
  bool has_sampled_methods_ = false;
  EventPipe::News news_;
  RuntimeObjects objects_;
  JitCode code_;
  ManagedRoles roles_;
  ActivityMarker marker_;
  CollectionLog collections_;
  EventLog events_;
  dotnet::Threads threads_;
  std::uint64_t lost_events_ = 0;
  attach::Duration delay_{};
  Time began_ = attach::Clock::now();
  Time stopped_ = Time::max();
  EventPipe pipe_;
};

}  // namespace

std::unique_ptr<Runtime> detect_dotnet(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* library = claim_module(space, holds_runtime);
  return library != nullptr ? std::make_unique<Dotnet>(context, *library) : nullptr;
}

}  // namespace sampler::unwind
