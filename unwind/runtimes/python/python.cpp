// CPython, which is only ever read. Its frames are put among the native ones, which the unwind tables give.
#include <fmt/core.h>

#include <unordered_map>

#include "symbols/byte_reader.h"
#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/plumbing.h"
#include "unwind/runtimes/runtime.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind {
namespace {

using namespace python;
using MethodId = symbols::JitModule::MethodId;

constexpr std::size_t most_codes = 100'000;

symbols::Naming naming_of(const Code& code, std::uint32_t line) {
  const std::size_t dot = code.name.rfind('.');
  const std::string owner = dot != std::string::npos ? code.name.substr(0, dot) : "";
  // Every file has one of these.
  const std::string name =
      code.name == "<module>" ? fmt::format("<module> {}", attach::file_name_of(code.file)) : code.name;
  return {{{name, code.name, code.file, line, 0, code.first_line}},
          true,
          {symbols::CodeKind::managed, {}, owner.ends_with("<locals>") ? "" : owner, {}, code.file}};
}

class Python final : public Runtime {
 public:
  Python(const Host& host, const symbols::MappedCode& interpreter)
      : host_(host),
        interpreter_(interpreter),
        main_loop_(interpreter.module->exported("_PyEval_EvalFrameDefault")) {
    const auto version = interpreter.module->exported("Py_Version");
    version_ = version ? word_in(interpreter.module->code_at(version->start), 0) : 0;
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;
  ~Python() override { stop(); }

  bool catch_up(const symbols::AddressSpace& space) override {
    const symbols::MappedCode* code = space.find(interpreter_.start);
    if (code == nullptr || code->module != interpreter_.module) return false;
    if (reader_) return true;
    const auto address_of = [&](std::string_view name) {
      return interpreter_.bias + interpreter_.module->exported(name).value_or(symbols::AddressRange()).start;
    };
    layout_ = find_layout(*host_.process, version_, address_of("_PyRuntime"), address_of("PyCode_Type"));
    if (layout_) host_.process->held_readers().add(reader_ = std::make_shared<FrameReader>(*layout_));
    return true;
  }

  void stop() override {
    if (reader_) host_.process->held_readers().remove(reader_.get());
  }

  void begin(Cursor& cursor) override {
    notes_ = attach::notes_by(reader_.get(), cursor.notes);
    waiting_ = FrameReader::entries_in(notes_);
    if (codes_.size() > most_codes) codes_.clear();
    for (auto copies = FrameReader::copies_in(notes_); !copies.empty();) {
      Code code = take_code(copies);
      KnownCode& known = codes_[code.mark];
      known.code = std::move(code);
    }
    callee_sp_ = cursor.registers.sp();
    placed_ = 0;
    has_read_call_ = false;
  }

  // The native frame that has just been left runs some Python frames, if it holds their end.
  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    const symbols::AddressRange left = {std::exchange(callee_sp_, cursor.registers.sp()), cursor.registers.sp()};
    while (read_call() && left.contains(call_end_) && !frames.empty()) {
      has_read_call_ = false;
      frames.insert(frames.end() - 1, call_.begin(), call_.end());
      holders_.insert(frames.back());
      placed_ = frames.size();
    }
    return std::nullopt;
  }

  void end(Cursor& cursor, Frames& frames, WalkEnd& end) override {
    if (notes_.empty()) {
      const bool runs_python = reader_ && first_main_loop(frames) != frames.end();
      cursor.wants_stop |= runs_python;
      unheld_walks_ += runs_python ? 1 : 0;
      return;
    }
    ++held_walks_;
    if (end != WalkEnd::root) {
      add_remaining_calls(frames);
    } else if (read_call() || (notes_[0] & FrameReader::is_cut) != 0) {
      // The interpreter was linking or unlinking a frame. Native frames beyond would seem to call one another.
      const auto unread = first_main_loop(frames, placed_);
      frames.resize(unread != frames.end() ? unread - frames.begin() + 1 : std::max<std::size_t>(placed_, 1));
      end = WalkEnd::runtime_unread;
    }
    if (host_.options.interpreter_frames) return;
    if (std::ranges::count(frames, symbols::jit_code, &Frame::code) > 0)
      std::erase_if(frames, [&](const Frame& frame) { return is_folded(frame); });
  }

  void settle(const Moment& moment, RuntimeState& state) override {
    const auto notes = attach::notes_by(reader_.get(), moment.notes);
    if (!notes.empty()) state.holds_gil = (notes[0] & FrameReader::holds_gil) != 0;
  }

  void add_to(RuntimeReport& report) override {
    const std::string name = version_ == 0 ? "CPython before 3.11"
                                           : fmt::format("CPython {}.{}.{}", version_ >> 24 & 255,
                                                         version_ >> 16 & 255, version_ >> 8 & 255);
    report.names.insert(name);
    if (!layout_) {
      report.problems.emplace(
          name + " is not a version or build that is known, so its stacks have native frames only",
          "3.11 to 3.13 with a GIL are read");
      return;
    }
    report.shown.insert("Python functions with their lines, among the native frames, and who holds the GIL");
    if (unheld_walks_ > 100 + held_walks_ / 10) {
      report.problems.emplace("Python frames can be read only while their thread is held, so stacks lack them",
                              "leave out --engine perf");
    }
  }

 private:
  struct KnownCode {
    std::optional<Code> code;
    std::unordered_map<std::int64_t, MethodId> by_offset;
  };

  Frame marker(const std::string& text) const {
    return host_.frame_in(host_.modules.jit().add({{{text, text}}, true, {symbols::CodeKind::managed}}));
  }

  Frames::iterator first_main_loop(Frames& frames, std::size_t from = 0) const {
    return std::find_if(frames.begin() + static_cast<std::ptrdiff_t>(from), frames.end(), [&](const Frame& frame) {
      return frame.code == interpreter_.module->id() && main_loop_ && main_loop_->contains(frame.offset);
    });
  }

  // They are true callers, but it is not known what lies between.
  void add_remaining_calls(Frames& frames) {
    for (bool has_gap = false; read_call(); has_read_call_ = false) {
      if (call_.empty()) continue;
      if (!std::exchange(has_gap, true)) frames.push_back(marker("[native frames not known]"));
      frames.insert(frames.end(), call_.begin(), call_.end());
    }
  }

  // Makes `call_` the frames of the next call of the interpreter. False if none is left.
  bool read_call() {
    if (has_read_call_ || waiting_.empty()) return has_read_call_;
    call_.clear();
    for (call_end_ = 0; call_end_ == 0 && !waiting_.empty(); waiting_ = waiting_.subspan(FrameReader::entry_size)) {
      if (waiting_[FrameReader::code] == 0) {
        call_end_ = waiting_[FrameReader::place];
      } else {
        add_frame(waiting_[FrameReader::code], waiting_[FrameReader::place], waiting_[FrameReader::mark]);
      }
    }
    return has_read_call_ = true;
  }

  std::optional<Code> read_late(std::uint64_t address, std::uint64_t mark) {
    room_.resize(attach::HeldReader::most_words / 2);
    std::span<const std::uint64_t> copy(room_.data(), copy_code(*host_.process, *layout_, address, mark, room_));
    std::uint64_t mark_now = 0;
    marker_.mark(*host_.process, *layout_, {&address, 1}, {&mark_now, 1});
    return !copy.empty() && mark_now == mark ? std::optional(take_code(copy)) : std::nullopt;
  }

  void add_frame(std::uint64_t address, std::uint64_t instruction, std::uint64_t mark) {
    KnownCode& known = codes_[mark];
    if (!known.code && mark != 0) known.code = read_late(address, mark);
    if (!known.code) return call_.push_back(marker("[freed Python code]"));
    // 3.13 puts this under each `__init__`, to check what that returns.
    if (known.code->file == "__init__" && known.code->name == "__init__") return;
    const auto offset = static_cast<std::int64_t>(instruction - address - layout_->code.instructions);
    const auto [method, is_unnamed] = known.by_offset.try_emplace(offset);
    if (is_unnamed) method->second = host_.modules.jit().add(naming_of(*known.code, known.code->line_at(offset)));
    call_.push_back(host_.frame_in(method->second));
  }

  // What a stripped interpreter does not name would tell nothing either.
  bool is_folded(const Frame& frame) {
    if (frame.code != interpreter_.module->id()) return false;
    const auto [entry, is_new] = folded_.try_emplace(frame.offset);
    if (is_new) {
      const auto function = interpreter_.module->symbol(frame.offset);
      entry->second = !function || is_plumbing(function->name) || holders_.contains(frame);
    }
    return entry->second;
  }

  const Host& host_;
  symbols::MappedCode interpreter_;
  std::optional<symbols::AddressRange> main_loop_;
  std::uint64_t version_ = 0;
  std::optional<Layout> layout_;
  std::shared_ptr<FrameReader> reader_;
  CodeMarker marker_;
  std::vector<std::uint64_t> room_;
  std::unordered_map<std::uint64_t, KnownCode> codes_;  // by their marks
  std::unordered_map<std::uint64_t, bool> folded_;
  std::set<Frame> holders_;
  std::uint64_t held_walks_ = 0;
  std::uint64_t unheld_walks_ = 0;

  // Of the walk that is under way.
  std::span<const std::uint64_t> notes_;
  std::span<const std::uint64_t> waiting_;
  Frames call_;
  std::uint64_t call_end_ = 0;
  std::uint64_t callee_sp_ = 0;
  bool has_read_call_ = false;
  std::size_t placed_ = 0;  // how many of its frames lie below the last Python frame that was added
};

}  // namespace

std::unique_ptr<Runtime> detect_python(const Host& host, const symbols::AddressSpace& space) {
  const symbols::MappedCode* interpreter = space.find_module([](symbols::Module& module) {
    return (module.is_program() || module.file_name().find("python") < 4) &&
           module.exported("_PyEval_EvalFrameDefault");
  });
  if (interpreter == nullptr) return nullptr;
  interpreter->module->is_runtime = true;
  return std::make_unique<Python>(host, *interpreter);
}

}  // namespace sampler::unwind
