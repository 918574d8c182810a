// CPython, which is only ever read. Its frames are put among the native ones, which the unwind tables give.
#include <fmt/core.h>

#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/mixed_stack.h"
#include "unwind/runtimes/runtime.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind {
namespace {

using namespace python;
using namespace std::chrono_literals;

class Python final : public Runtime {
 public:
  Python(const Host& host, const symbols::MappedCode& interpreter) : host_(host), interpreter_(interpreter) {
    const auto version = interpreter.module->exported("Py_Version");
    version_ = version ? word_in(interpreter.module->code_at(version->start), 0) : 0;
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;
  ~Python() override { stop(); }

  bool catch_up(const symbols::AddressSpace& space) override {
    const symbols::MappedCode* code = space.find(interpreter_.start);
    if (code == nullptr || code->module != interpreter_.module) return false;
    if (!reader_) {
      start_reading();
    } else if (lacked_call_ && !has_stopped_ && attach::Clock::now() >= next_listing_) {
      lacked_call_ = false;
      if (reader_->states.may_have_missed.exchange(false)) list_states();
    }
    if (stack_) stack_->learn(reader_->copies.take());
    return true;
  }

  void stop() override {
    has_stopped_ = true;
    if (reader_) host_.process->held_readers().remove(reader_.get());
  }

  void begin(Cursor& cursor) override {
    if (!stack_) return;
    stack_->learn(reader_->copies.take());
    stack_->begin(cursor, attach::notes_by(reader_.get(), cursor.notes));
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    const auto end = stack_ ? stack_->place_calls(cursor, frames) : std::nullopt;
    return end ? std::optional(Step{end}) : std::nullopt;
  }

  void end(Cursor& cursor, Frames& frames, WalkEnd& end) override {
    if (!stack_) return;
    lacked_call_ |= stack_->lacks_call();
    if (attach::notes_by(reader_.get(), cursor.notes).empty()) {
      cursor.wants_stop |= stack_->lacks_call();
      unheld_walks_ += stack_->lacks_call() ? 1 : 0;
      return;
    }
    ++held_walks_;
    stack_->finish(frames, end);
    if (!host_.options.interpreter_frames) stack_->fold(frames);
  }

  void resolve(const Moment& moment, RuntimeState& state) override {
    if (!stack_) return;
    const auto notes = attach::notes_by(reader_.get(), moment.notes);
    const std::uint64_t flags = notes.empty() ? 0 : notes[0];
    if (!notes.empty()) state.holds_gil = (flags & FrameReader::holds_gil) != 0;
    // The flag does not say which thread collects, and a finalizer may let another have the GIL.
    if (stack_->is_in_collector(moment.frames).value_or((flags & FrameReader::is_collecting) != 0)) {
      state.activity = Activity::gc;
    } else if (!state.activity) {
      state.activity = Activity::none;
    }
  }

  void add_to(RuntimeReport& report) override {
    const std::string name = version_ == 0 ? "CPython before 3.11"
                                           : fmt::format("CPython {}.{}.{}", version_ >> 24 & 255,
                                                         version_ >> 16 & 255, version_ >> 8 & 255);
    report.names.insert(name);
    if (!reader_) {
      report.problems.emplace(
          name + " is not a version or build that is known, so its stacks have native frames only",
          "3.11 to 3.13 with a GIL are read");
      return;
    }
    report.shown.insert("Python functions with their lines, among the native frames, and who holds the GIL");
    if (unheld_walks_ > 100 + held_walks_ / 10) {
      report.problems.emplace(
          "some stacks lack their Python frames, which can be read only while the thread is stopped",
          "the perf engine makes no stops, and the others none of a thread that is listed as `Not held`");
    }
  }

 private:
  void start_reading() {
    const auto address_of = [&](std::string_view name) {
      return interpreter_.bias + interpreter_.module->exported(name).value_or(symbols::AddressRange()).start;
    };
    const attach::Process& process = *host_.process;
    const auto layout = find_layout(process, version_, address_of("_PyRuntime"), address_of("PyCode_Type"));
    if (!layout) return;
    stack_.emplace(host_, *layout, *interpreter_.module);
    reader_ = std::make_shared<FrameReader>(*layout, interpreter_, process.inner_id(process.id()));
    reader_->states.index.refresh(process);
    process.held_readers().add(reader_);
  }

  // This takes at most a twentieth of the time.
  void list_states() {
    const attach::Time start = attach::Clock::now();
    if (reader_->states.index.refresh(*host_.process)) {
      // A new reader has the sleeping threads read again, and one of those may be what was missed.
      host_.process->held_readers().remove(reader_.get());
      host_.process->held_readers().add(reader_);
    }
    next_listing_ = start + std::max<attach::Duration>(20 * (attach::Clock::now() - start), 50ms);
  }

  const Host& host_;
  symbols::MappedCode interpreter_;
  std::uint64_t version_ = 0;
  std::shared_ptr<FrameReader> reader_;  // both are set once the layout is known
  std::optional<MixedStack> stack_;
  bool has_stopped_ = false;
  bool lacked_call_ = false;
  attach::Time next_listing_;
  std::uint64_t held_walks_ = 0;
  std::uint64_t unheld_walks_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> detect_python(const Host& host, const symbols::AddressSpace& space) {
  const symbols::MappedCode* interpreter = space.find_module([](symbols::Module& module) {
    return (module.is_program() || module.file_name().find("python") < 4) &&
           module.exported("_PyEval_EvalFrameDefault");
  });
  if (interpreter == nullptr) return nullptr;
  interpreter->module->set_kind(symbols::CodeKind::runtime);
  return std::make_unique<Python>(host, *interpreter);
}

}  // namespace sampler::unwind
