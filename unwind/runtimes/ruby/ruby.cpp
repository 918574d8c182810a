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
    const attach::Time start = attach::Clock::now();
    if (!reader_ || has_stopped() || start < next_listing_ || !take_lack()) return true;
    if (reader_->threads.refresh(*context().process, *layout_)) read_again();
    next_listing_ = start + std::max<attach::Duration>(20 * (attach::Clock::now() - start), 50ms);
    return true;
  }

  // YJIT's code has the fiber's context in r12. It makes no frame, and only pushes some registers, so the first
  // return address above is its own.
  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    constexpr std::uint64_t most_pushed = 32;
    constexpr std::uint64_t saved_registers = 4;  // all that it has pushed while it begins or ends
    if (stack() == nullptr || !cursor.is_in_generated_code()) return std::nullopt;
    const std::uint64_t context = stack()->thread().context;
    const bool has_context = context == 0 || cursor.registers.get(attach::reg::r12).value_or(context) == context;
    const std::uint64_t sp = cursor.registers.sp();
    for (std::uint64_t slot = sp; slot <= sp + 8 * (has_context ? most_pushed : saved_registers); slot += 8) {
      const std::uint64_t pc = cursor.stack.read(slot).value_or(0);
      if (!code().contains(pc) || !follows_indirect_call(code(), pc)) continue;
      stack()->note_compiled_code(frames);
      frames.emplace_back(symbols::anonymous_code, cursor.place());
      if (cursor.registers.get(attach::reg::fp) == slot - 8)
        cursor.registers.set(attach::reg::fp, cursor.stack.read(slot - 8).value_or(0));
      cursor.registers.keep_only(1U << attach::reg::fp);
      cursor.registers.set(attach::reg::pc, pc);
      cursor.registers.set(attach::reg::sp, slot + 8);
      return Step{};
    }
    return std::nullopt;
  }

  void list_thread_names(attach::ThreadNames& names) override {
    if (reader_) ruby::list_thread_names(*context().process, *layout_, names);
  }

  void read_waits(const Look& look, RuntimeThreads& threads) override {
    if (reader_) ruby::read_waits(*context().process, *layout_, look.threads, threads);
  }

 private:
  Description describe() const override {
    return {
        .name = "Ruby " + version_,
        .shown = "Ruby's methods and blocks with their lines, among the native frames, and who holds the GIL",
        .if_unknown = "its stacks have native frames only",
        .known = "3.1 to 3.4, and 4.0, are read",
        .without_stops = "some stacks lack their Ruby frames, which can be read only while the thread is stopped"};
  }

  void try_to_start(const symbols::AddressSpace& space) override {
    if (!layout_) return;
    if (!find_vm(*context().process, code(), *layout_)) return note_failed_check();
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
