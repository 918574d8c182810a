// The HotSpot VM of OpenJDK, which is only ever read.
#include <fmt/core.h>

#include "unwind/runtimes/hotspot/carriers.h"
#include "unwind/runtimes/hotspot/collections.h"
#include "unwind/runtimes/hotspot/stuck_reader.h"

namespace sampler::unwind {
namespace hotspot {
namespace {

// Those that were tried. Others publish the same names for fields that mean something else.
constexpr std::array known_versions = {8, 11, 17, 21, 25};

// Until its initialisers have run, a part of its tables is missing.
constexpr int most_tries = 20;

class HotSpot final : public Runtime {
 public:
  HotSpot(const RuntimeContext& context, const symbols::MappedCode& library)
      : context_(context), library_(library) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    if (!space.still_has(library_)) return false;
    if (!stepper_ && tries_left_ > 0 && space.has_generated_code()) look_at_vm();
    if (stepper_) stepper_->start_round();
    if (carriers_) carriers_->catch_up();
    if (collections_ && !has_stopped_) collections_->poll();
    return true;
  }

  void stop() override {
    if (collections_ && !std::exchange(has_stopped_, true)) collections_->poll();
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    const auto taken = stepper_ ? stepper_->step(cursor, frames) : std::nullopt;
    if (!taken || taken->end || cursor.registers.pc() != stepper_->return_barrier()) return taken;
    return carriers_ && carriers_->cross(cursor, frames) ? taken : Step{WalkEnd::runtime_unread};
  }

  void end(Cursor& cursor, Frames& /*frames*/, WalkEnd& /*end*/) override {
    cursor.came_late |= stepper_ && stepper_->take_mark();
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    if (!stepper_) return;
    const std::string_view thread = sample.thread.thread_name;
    const auto is_one_of = [&](std::initializer_list<std::string_view> starts) {
      return !sample.is_blocked &&
             std::ranges::any_of(starts, [&](std::string_view start) { return thread.starts_with(start); });
    };
    const bool works_in_pause =
        is_one_of({"GC Thread#", "ParGC Thread#"}) || (is_one_of({"VM Thread"}) && collects(sample.frames));
    state.activity = works_in_pause || is_one_of({"G1 ", "CMS ", "ZWorker", "ZDriver", "ZDirector", "XWorker",
                                                  "XDriver", "Shenandoah"})
                         ? Activity::gc
                     : is_one_of({"C1 Compiler", "C2 Compiler"}) ? Activity::jit
                                                                 : Activity::none;
    state.knows_collections = collections_ && collections_->are_known();
    if (state.knows_collections && !sample.is_blocked)
      state.generation = collections_->generation_at(sample.sampled, works_in_pause);
  }

  std::vector<Pause> pauses_between(attach::Time start, attach::Time end) const override {
    return collections_ ? collections_->pauses_between(start, end) : std::vector<Pause>();
  }

  // While the collector moves objects, the last names must do.
  void list_thread_names(attach::ThreadNames& names) override {
    using namespace std::chrono_literals;
    attach::ThreadNames found;
    const auto read = [&] {
      found.clear();
      for (const JavaThread& thread : list_java_threads(*heap_)) {
        if (std::string name = name_of(*heap_, thread.object); !name.empty()) found[thread.id] = std::move(name);
      }
    };
    if (heap_ && heap_->read_steadily(names_.empty() ? 50ms : 0ms, read) && !found.empty())
      names_ = std::move(found);
    names.insert(names_.begin(), names_.end());
  }

  void read_waits(const Look& look, RuntimeThreads& threads) override {
    read_stuck([&] { return stuck_->read_waits(look.threads, threads); });
  }

  void read_tasks(const Look& /*look*/, std::vector<Task>& tasks) override {
    read_stuck([&] { return stuck_->read_tasks(tasks); });
  }

  void add_to(RuntimeReport& report) override {
    const std::string name = release_.empty() ? "HotSpot" : "HotSpot " + release_;
    report.names.insert(name);
    if (collections_) collections_->add_to(report);
    if (outcomes_.contains(Outcome::unknown_layout)) {
      report.problems.emplace(
          fmt::format("{} is not laid out as expected ({}), so Java's locks and virtual threads are not shown",
                      name, missing_.empty() ? "its objects" : missing_),
          "`jstack -l` shows the locks, if the process still answers");
    }
    if (outcomes_.contains(Outcome::lacks_locks)) {
      report.problems.emplace("Java's collector kept moving objects, so locks may be missing",
                              "try again; if it lasts, the heap may be full");
    } else if (outcomes_.contains(Outcome::lacks_holders)) {
      report.problems.emplace(
          "Java's collector left no time to search the virtual threads, so some holders and deadlocks may be "
          "missing",
          "try again");
    }
    if (outcomes_.contains(Outcome::lacks_tasks)) {
      report.problems.emplace("Java's collector left no time to read all virtual threads",
                              "the counts of tasks are lower bounds");
    }
    if (stepper_) {
      report.shown.insert(
          "interpreted, compiled and inlined Java methods with their lines, and the names of threads");
      if (stepper_->has_hidden_inlining()) {
        report.hidden_inlining.insert(
            "some of Java's inlined methods are hidden, and count for their callers; "
            "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints shows them");
      }
    } else if (tries_left_ < most_tries) {
      report.problems.emplace(name + " is not a version that is known, so its stacks have native frames only",
                              "JDK 8, 11, 17, 21 and 25 are read");
    }
  }

 private:
  using Outcome = StuckReader::Outcome;

  void look_at_vm() {
    if (published_.empty()) {
      symbols::Module::Variables variables = library_.module->variables("gHotSpotVM");
      for (auto& [name, address] : variables) address += library_.bias;
      published_ = read_published(*context_.process, variables);
    }
    std::string missing;
    auto layout = make_layout(*context_.process, published_, missing);
    if (!layout) return;
    --tries_left_;
    release_ = layout->release;
    for (const auto& [rest, address] : library_.module->variables("_ZN4GCId8_next_idE"))
      layout->next_collection_id = library_.bias + address;
    const Published published = std::exchange(published_, {});
    if (!missing.empty() || std::ranges::count(known_versions, layout->version) == 0) return;
    const Layout& vm = stepper_.emplace(context_, std::move(*layout)).layout();
    if (context_.options.collections && !context_.options.is_one_look) collections_.emplace(*context_.process, vm);
    const HeapLayout objects = make_heap_layout(*context_.process, published, vm.flags, missing_);
    if (missing_.empty()) heap_.emplace(*context_.process, vm, objects);
    locks_ = make_lock_layout(published, missing_);
    if (!missing_.empty()) return;
    carriers_.emplace(context_, *stepper_, *heap_, locks_);
    stuck_.emplace(context_, *stepper_, *heap_, locks_);
  }

  void read_stuck(const std::function<Outcome()>& read) {
    if (!stepper_ || outcomes_.contains(Outcome::unknown_layout)) return;
    const auto outcome = stuck_ ? read() : Outcome::unknown_layout;
    if (context_.process->is_alive()) outcomes_.insert(outcome);
  }

  // The serial collector, and a part of each other one, runs as an operation of the VM's own thread.
  bool collects(const Frames& frames) const {
    return std::ranges::any_of(frames, [&](const Frame& frame) {
      const auto function =
          frame.code == library_.module->id() ? library_.module->symbol(frame.offset) : std::nullopt;
      const auto has = [&](std::string_view part) { return function->name.find(part) != std::string_view::npos; };
      return function && has("VM_") && (has("Collect") || has("GC") || has("G1Pause"));
    });
  }

  const RuntimeContext& context_;
  symbols::MappedCode library_;
  Published published_;
  int tries_left_ = most_tries;
  std::string release_;
  std::optional<Stepper> stepper_;
  std::optional<Collections> collections_;
  bool has_stopped_ = false;
  std::string missing_;  // of what only the members below need
  std::optional<Heap> heap_;
  LockLayout locks_;
  std::optional<Carriers> carriers_;
  std::optional<StuckReader> stuck_;
  attach::ThreadNames names_;
  std::set<Outcome> outcomes_;
};

}  // namespace
}  // namespace hotspot

std::unique_ptr<Runtime> detect_hotspot(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* library = claim_module(space, [](symbols::Module& module) {
    return module.file_name() == "libjvm.so" && module.exported("gHotSpotVMStructs");
  });
  return library != nullptr ? std::make_unique<hotspot::HotSpot>(context, *library) : nullptr;
}

}  // namespace sampler::unwind
