// CPython, which is only ever read. Its frames are put among the native ones, which the unwind tables give.
#include "unwind/runtimes/c_library.h"
#include "unwind/runtimes/interpreter.h"
#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/mixed_stack.h"
#include "unwind/runtimes/python/version.h"
#include "unwind/runtimes/python/waits/wait_reader.h"

namespace sampler::unwind {
namespace python {
namespace {

using namespace std::chrono_literals;

class Python final : public Interpreter {
 public:
  Python(const RuntimeContext& context, const symbols::MappedCode& interpreter)
      : Interpreter(context), interpreter_(interpreter), version_(version_of(*interpreter.module)) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    if (!space.still_has(interpreter_)) return false;
    if (!reader_) {
      start_reading(space);
    } else if (lacked_call_ && !has_stopped() && attach::Clock::now() >= next_listing_) {
      lacked_call_ = false;
      if (reader_->states.may_have_missed.exchange(false)) list_states();
    }
    if (stack_) stack_->learn(reader_->copies.take());
    return true;
  }

  void begin(Cursor& cursor) override {
    if (!stack_) return;
    stack_->learn(reader_->copies.take());
    stack_->begin(cursor, notes_in(cursor.notes));
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    const auto end = stack_ ? stack_->place_calls(cursor, frames) : std::nullopt;
    return end ? std::optional(Step{end}) : std::nullopt;
  }

  void end(Cursor& cursor, Frames& frames, WalkEnd& end) override {
    if (!stack_) return;
    lacked_call_ |= stack_->lacks_call();
    if (notes_in(cursor.notes).empty()) {
      cursor.wants_stop |= stack_->lacks_call();
      if (stack_->lacks_call()) count_walk(true);
      return;
    }
    count_walk(false);
    stack_->finish(frames, end);
    if (!context().options.interpreter_frames) stack_->fold(frames);
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    if (!stack_) return;
    const auto notes = notes_in(sample.notes);
    std::uint64_t flags = notes.empty() ? 0 : notes[0];
    // Before 3.11, a stale address on its stack may have given the thread another's state.
    if (version_.minor < 11 && std::ranges::count(sample.frames, symbols::jit_code, &Frame::code) == 0) flags = 0;
    if (!notes.empty() && (flags & FrameReader::has_no_gil) == 0)
      state.holds_gil = (flags & FrameReader::holds_gil) != 0;
    // The flag does not say which thread collects, and a finalizer may let another have the GIL.
    if (stack_->is_in_collector(sample.frames).value_or((flags & FrameReader::is_collecting) != 0)) {
      state.activity = Activity::gc;
    } else if (!state.activity) {
      state.activity = Activity::none;
    }
  }

  void list_thread_names(attach::ThreadNames& names) override {
    if (waits_) waits_->list_thread_names(names);
  }

  void read_waits(const Look& look, RuntimeThreads& threads) override {
    if (!waits_) return;
    waits_->find_task_lists(look.space);
    waits_->read_waits(look.threads, threads);
  }

  void read_tasks(const Look& look, std::vector<Task>& tasks) override {
    if (!waits_) return;
    waits_->find_task_lists(look.space);
    waits_->read_tasks(tasks);
  }

 private:
  void add_more_to(RuntimeReport& report) override { waits_->add_to(report); }

  Description describe() const override {
    return {.name = "CPython " + version_.text,
            .shown = std::string("Python functions with their lines, among the native frames") +
                     (is_free_threaded_ ? "" : ", and who holds the GIL"),
            .if_unknown = "its stacks have native frames only",
            .known = "3.8 to 3.15 are read, and later ones that publish their offsets in the same form",
            .without_stops = "stacks lack their Python frames, which can be read only by BPF or in a stop"};
  }

  void start_reading(const symbols::AddressSpace& space) {
    const attach::Process& process = *context().process;
    const Installation python = {version_.minor, address_of(interpreter_, "_PyRuntime"),
                                 address_of(interpreter_, "PyCode_Type"), address_of(interpreter_, "PyFrame_Type"),
                                 id_in_pthread(space)};
    const auto layout = find_layout(process, python);
    if (version_.minor == 0) return;
    if (!layout || !is_confirmed(process, python, *layout)) return note_failed_check();
    is_free_threaded_ = layout->is_free_threaded;
    stack_.emplace(context(), *layout, *interpreter_.module);
    waits_.emplace(context(), *layout, interpreter_);
    reader_ = std::make_shared<FrameReader>(*layout, interpreter_, process.inner_id(process.id()));
    reader_->states.index.refresh(process);
    read_with(reader_);
  }

  // This takes at most a twentieth of the time.
  void list_states() {
    const attach::Time start = attach::Clock::now();
    // One of the sleeping threads may be what was missed.
    if (reader_->states.index.refresh(*context().process)) read_with(reader_);
    next_listing_ = start + std::max<attach::Duration>(20 * (attach::Clock::now() - start), 50ms);
  }

  symbols::MappedCode interpreter_;
  Version version_;
  bool is_free_threaded_ = false;
  std::shared_ptr<FrameReader> reader_;  // these three are set once the layout is known
  std::optional<MixedStack> stack_;
  std::optional<WaitReader> waits_;
  bool lacked_call_ = false;
  attach::Time next_listing_;
};

}  // namespace
}  // namespace python

std::unique_ptr<Runtime> detect_python(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* interpreter = claim_module(space, [](symbols::Module& module) {
    return (module.is_program() || module.file_name().find("python") < 4) &&
           module.exported("_PyEval_EvalFrameDefault");
  });
  return interpreter != nullptr ? std::make_unique<python::Python>(context, *interpreter) : nullptr;
}

}  // namespace sampler::unwind
