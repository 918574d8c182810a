// The HotSpot VM of OpenJDK, which is only ever read.
#include <fmt/core.h>

#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/hotspot/thread_names.h"

namespace sampler::unwind {
namespace {

using namespace hotspot;

// Those that were tried. Others publish the same names for fields that mean something else.
constexpr std::array known_versions = {17, 21, 25};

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
    return true;
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    return stepper_ ? stepper_->step(cursor, frames) : std::nullopt;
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
    state.activity =
        is_one_of({"GC Thread#", "G1 ", "ZWorker", "ZDriver", "ZDirector", "XWorker", "XDriver", "Shenandoah"})
            ? Activity::gc
        : is_one_of({"C1 Compiler", "C2 Compiler"})           ? Activity::jit
        : is_one_of({"VM Thread"}) && collects(sample.frames) ? Activity::gc
                                                              : Activity::none;
  }

  std::string full_thread_name(const attach::ThreadLabel& thread, std::uint64_t /*root*/) override {
    return names_ ? names_->name_of(context_.process->inner_id(thread.thread_id), thread.thread_name) : "";
  }

  void add_to(RuntimeReport& report) override {
    const std::string name = release_.empty() ? "HotSpot" : "HotSpot " + release_;
    report.names.insert(name);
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
                              "JDK 17, 21 and 25 are read");
    }
  }

 private:
  void look_at_vm() {
    if (published_.empty()) {
      symbols::Module::Variables variables = library_.module->variables("gHotSpotVM");
      for (auto& [name, address] : variables) address += library_.bias;
      published_ = read_published(*context_.process, variables);
    }
    std::string missing;
    auto layout = hotspot::make_layout(*context_.process, published_, missing);
    if (!layout) return;
    --tries_left_;
    release_ = layout->release;
    published_ = {};
    if (!missing.empty() || std::ranges::count(known_versions, layout->version) == 0) return;
    names_.emplace(*context_.process, stepper_.emplace(context_, std::move(*layout)).layout());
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
  std::optional<ThreadNames> names_;
};

}  // namespace

std::unique_ptr<Runtime> detect_hotspot(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* library = claim_module(space, [](symbols::Module& module) {
    return module.file_name() == "libjvm.so" && module.exported("gHotSpotVMStructs");
  });
  return library != nullptr ? std::make_unique<HotSpot>(context, *library) : nullptr;
}

}  // namespace sampler::unwind
