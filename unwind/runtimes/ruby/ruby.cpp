// CRuby, which is only ever read.
#include "unwind/locator.h"
#include "unwind/runtimes/c_library.h"
#include "unwind/runtimes/ruby/frame_reader.h"
#include "unwind/runtimes/vm/chain_interpreter.h"

namespace sampler::unwind {
namespace ruby {
namespace {

using namespace std::chrono_literals;

vm::NativeRole role_of(std::string_view function) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
  };
  if (is_one_of({"_ZN4yjit", "_ZN4zjit", "rb_yjit_compile_iseq", "rb_yjit_iseq_gen_entry_point"}))
    return {false, Activity::jit};
  return {is_one_of({"vm_", "rb_vm_", "call_cfunc_", "ractor_safe_call_cfunc_", "invoke_", "rb_yield", "rb_funcall",
                     "rb_call", "rb_ec_exec_node", "rb_iseq_eval", "jit_exec", "thread_do_start", "rb_ec_ensure",
                     "rb_ensure", "rb_block_call", "rb_iterate", "iterate_method", "rb_proc_call"})};
}

class Ruby final : public vm::ChainInterpreter {
 public:
  Ruby(const RuntimeContext& context, const symbols::MappedCode& library)
      : ChainInterpreter(context, library), version_(version_of(*library.module)), layout_(layout_of(version_)) {}

  // Listing the threads takes at most a twentieth of the time.
  bool catch_up(const symbols::AddressSpace& space) override {
    if (!ChainInterpreter::catch_up(space)) return false;
    has_zjit_ = zjit_entry_ != 0 && word_at(*context().process, zjit_entry_) != 0;
    const attach::Time start = attach::Clock::now();
    if (!reader_ || has_stopped() || start < next_listing_ || !take_lack()) return true;
    if (reader_->threads.refresh(*context().process, *layout_)) read_again();
    next_listing_ = start + std::max<attach::Duration>(20 * (attach::Clock::now() - start), 50ms);
    return true;
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    if (stack() == nullptr || !cursor.is_in_generated_code()) return std::nullopt;
    const auto slot = has_zjit_ ? slot_above_frame(cursor) : first_return_slot(cursor);
    if (!slot) return std::nullopt;
    stack()->note_compiled_code(frames);
    frames.emplace_back(symbols::anonymous_code, cursor.place());
    if (cursor.registers.get(attach::reg::fp) == *slot - 8)
      cursor.registers.set(attach::reg::fp, cursor.stack.read(*slot - 8).value_or(0));
    cursor.registers.keep_only(1U << attach::reg::fp);
    cursor.registers.set(attach::reg::pc, cursor.stack.read(*slot).value_or(0));
    cursor.registers.set(attach::reg::sp, *slot + 8);
    return Step{};
  }

  void list_thread_names(attach::ThreadNames& names) override {
    if (reader_ && !shares_threads()) ruby::list_thread_names(*context().process, *layout_, names);
  }

  void read_waits(const Look& look, RuntimeThreads& threads) override {
    if (reader_) ruby::read_waits(*context().process, *layout_, look.threads, threads);
  }

 private:
  bool shares_threads() {
    return shares_threads_ = shares_threads_ || has_shared_threads(*context().process, *layout_);
  }

  void add_more_to(RuntimeReport& report) override {
    if (!shares_threads()) return;
    report.problems.emplace(
        "Ruby's threads take turns on native threads, so those that wait are missing, and a thread's name may be "
        "another's",
        "only the main Ractor's threads can have native threads of their own, if RUBY_MN_THREADS is not set");
  }

  bool returns_to_vm(std::uint64_t pc) const { return code().contains(pc) && follows_indirect_call(code(), pc); }

  // YJIT's code has the fiber's context in r12. It makes no frame, and only pushes some registers, so the first
  // return address above is its own.
  std::optional<std::uint64_t> first_return_slot(Cursor& cursor) {
    constexpr std::uint64_t most_pushed = 32;
    constexpr std::uint64_t usually_pushed = 4;
    const std::uint64_t context = stack()->thread().context;
    const bool is_surely_yjit = context != 0 && cursor.registers.get(attach::reg::r12) == context;
    const std::uint64_t sp = cursor.registers.sp();
    for (std::uint64_t slot = sp; slot <= sp + 8 * (is_surely_yjit ? most_pushed : usually_pushed); slot += 8) {
      if (returns_to_vm(cursor.stack.read(slot).value_or(0))) return slot;
    }
    return std::nullopt;
  }

  // ZJIT's code keeps a frame pointer, and calls other compiled code directly.
  std::optional<std::uint64_t> slot_above_frame(Cursor& cursor) const {
    constexpr std::uint64_t largest_frame = 4096;
    const std::uint64_t fp = cursor.registers.get(attach::reg::fp).value_or(0);
    const std::uint64_t pc = fp - cursor.registers.sp() < largest_frame ? cursor.stack.read(fp + 8).value_or(0) : 0;
    const symbols::MappedCode* caller = cursor.space.find(pc);
    const bool is_compiled = caller != nullptr && caller->module->id() == symbols::anonymous_code;
    return is_compiled || returns_to_vm(pc) ? std::optional(fp + 8) : std::nullopt;
  }

  Description describe() const override {
    return {.name = "Ruby " + version_,
            .shown = "Ruby's methods and blocks with their lines, among the native frames, and who holds the GIL",
            .if_unknown = "its stacks have native frames only",
            .known = "3.1 to 3.4, and 4.0, are read",
            .without_stops = "stacks lack their Ruby frames, which can be read only by BPF or in a stop"};
  }

  void try_to_start(const symbols::AddressSpace& space) override {
    if (!layout_) return;
    if (!find_vm(*context().process, code(), *layout_)) return note_failed_check();
    const auto zjit = code().module->variables("rb_zjit_entry");
    if (const auto entry = zjit.find(""); entry != zjit.end()) zjit_entry_ = code().bias + entry->second;
    layout_->id_in_pthread = id_in_pthread(space);
    reader_ = std::make_shared<FrameReader>(*layout_);
    reader_->threads.refresh(*context().process, *layout_);
    start({*code().module, FunctionParts(*code().module, layout_->main_loop), role_of}, reader_,
          {context(), std::make_unique<FrameReader>(*layout_), "[freed Ruby code]"});
  }

  std::string version_;
  std::optional<Layout> layout_;
  std::shared_ptr<FrameReader> reader_;  // once the VM has been found
  attach::Time next_listing_;
  std::uint64_t zjit_entry_ = 0;  // the address of a variable that is set once ZJIT is on
  bool has_zjit_ = false;
  bool shares_threads_ = false;
};

}  // namespace
}  // namespace ruby

std::unique_ptr<Runtime> detect_ruby(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* library = claim_module(space, [](symbols::Module& module) {
    return (module.is_program() || module.file_name().starts_with("libruby")) && module.exported("rb_id2str");
  });
  return library != nullptr ? std::make_unique<ruby::Ruby>(context, *library) : nullptr;
}

}  // namespace sampler::unwind
