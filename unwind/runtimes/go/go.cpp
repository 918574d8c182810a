#include "unwind/runtimes/go/go.h"

#include "unwind/locator.h"
#include "unwind/runtimes/go/inspector.h"
#include "unwind/runtimes/go/other_stacks.h"
#include "unwind/runtimes/reader_slot.h"

namespace sampler::unwind {
namespace {

// Go's frames are native ones, which the walk knows. This gives it the stacks that they lie on.
class Go final : public Runtime {
 public:
  Go(RuntimeContext context, const symbols::MappedCode& code)
      : context_(std::move(context)),
        module_(*code.module),
        bias_(code.bias),
        code_(go::RuntimeCode::find(code)),
        inspector_(*context_.process, code) {
    // Without that, the walk cannot cross to them on this CPU.
    if (code_.saved_goroutine) reader_.set(std::make_shared<go::OtherStacks>(code_));
  }

  bool catch_up(const symbols::AddressSpace& space) override {
    const symbols::MappedCode* code =
        space.find_module([&](const symbols::Module& module) { return &module == &module_; });
    return code != nullptr && code->bias == bias_;
  }

  void stop() override { reader_.clear(); }

  void begin(Cursor& cursor) override {
    has_gap_ = false;
    if (reader_) go::OtherStacks::lend(reader_.notes_in(cursor.notes), cursor.stack);
  }

  // If C has called back and its stack was not copied, the Go code that called C is still above on this one.
  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    attach::Registers& registers = cursor.registers;
    if (!reader_ || cursor.was_interrupted || !code_.cgocallback.contains(registers.pc())) return std::nullopt;
    const auto fp = registers.get(attach::reg::fp);
    const auto slot = find_call_of_c(cursor);
    cursor.stack.leave_own_stack();
    if (!fp || cursor.stack.read(*fp) || !slot) return std::nullopt;
    frames.push_back({module_.id(), cursor.place() - bias_});
    frames.push_back(gap());
    has_gap_ = cursor.wants_stop = true;
    registers = {};
    registers.set(attach::reg::pc, cursor.stack.read(*slot).value_or(0));
    registers.set(attach::reg::sp, *slot + sizeof(std::uint64_t));
    return Step();
  }

  void end(Cursor& /*cursor*/, Frames& /*frames*/, WalkEnd& end) override {
    if (has_gap_ && end == WalkEnd::root) end = WalkEnd::runtime_unread;
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    const bool collects = std::ranges::any_of(sample.frames, [&](const Frame& frame) {
      return frame.code == module_.id() && symbols::find_holder(code_.collector, frame.offset + bias_) != nullptr;
    });
    if (!code_.collector.empty() && (collects || !state.activity))
      state.activity = collects ? Activity::gc : Activity::none;
  }

  // A goroutine that waits leaves its thread, so a thread has no wait of Go's.
  void read_waits(const Look& look, RuntimeThreads& threads) override { inspector_.read_running(look, threads); }
  void read_tasks(const Look& look, std::vector<Task>& tasks) override {
    inspector_.read_tasks(look, gap(), tasks);
  }

  void add_to(RuntimeReport& report) override {
    inspector_.add_to(report);
    const std::string version = go::version_of(module_);
    report.names.insert(version.starts_with("go") ? "Go " + version.substr(2) : "Go");
    report.shown.insert("the goroutine that each thread runs, and time in the collector");
  }

 private:
  // Where `asmcgocall` has its return address. From Go 1.21 a frame pointer lies below that.
  std::optional<std::uint64_t> find_call_of_c(Cursor& cursor) {
    if (callback_frame_size_ == 0) {
      const auto rule = module_.frame_rule(cursor.place() - bias_);
      callback_frame_size_ = rule ? rule->cfa.offset : 0;
    }
    for (const std::uint64_t above : {std::size_t{0}, sizeof(std::uint64_t)}) {
      const std::uint64_t slot = cursor.registers.sp() + callback_frame_size_ + above;
      if (direct_callee(cursor.space, cursor.stack.read(slot).value_or(0)) == code_.asmcgocall.start) return slot;
    }
    return std::nullopt;
  }

  Frame gap() {
    if (!gap_) gap_ = context_.marker("[native frames not known]", symbols::CodeKind::runtime);
    return *gap_;
  }

  RuntimeContext context_;
  symbols::Module& module_;
  std::uint64_t bias_;
  go::RuntimeCode code_;
  go::Inspector inspector_;
  ReaderSlot reader_{*context_.process};
  std::uint64_t callback_frame_size_ = 0;
  std::optional<Frame> gap_;
  bool has_gap_ = false;  // in this walk
};

}  // namespace

std::unique_ptr<Runtime> detect_go(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* code = space.find_module([](const symbols::Module& module) { return module.is_go(); });
  return code != nullptr ? std::make_unique<Go>(context, *code) : nullptr;
}

}  // namespace sampler::unwind
