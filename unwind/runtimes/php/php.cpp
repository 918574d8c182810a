// PHP, which is only ever read.
#include "unwind/locator.h"
#include "unwind/runtimes/php/frame_reader.h"
#include "unwind/runtimes/php/pattern_frames.h"
#include "unwind/runtimes/vm/chain_interpreter.h"

namespace sampler::unwind {
namespace php {
namespace {

vm::NativeRole role_of(std::string_view function) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
  };
  if (function.starts_with("zend_gc_collect_cycles")) return {false, Activity::gc};
  if (is_one_of({"zend_jit_trace_hot", "zend_jit_hot_func", "zend_jit_compile", "zend_real_jit_func"}))
    return {false, Activity::jit};
  if (is_one_of({"compile_file", "compile_string", "persistent_compile_file"})) return {false, Activity::loading};
  return {is_one_of({"ZEND_", "zend_execute", "zend_call_", "zend_leave_helper", "zend_vm_",
                     "zend_generator_resume", "_call_user_function"}) ||
          function.find("_helper_SPEC") != std::string_view::npos};
}

class Php final : public vm::ChainInterpreter {
 public:
  Php(const RuntimeContext& context, const symbols::MappedCode& engine)
      : ChainInterpreter(context, engine), version_(version_of(*engine.module)) {}

  // The opcode cache has its compiled code in the memory that it shares with other processes. The main loop jumps
  // to that code, which goes on in its frame.
  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    if (stack() == nullptr || !cursor.is_in_generated_code()) return std::nullopt;
    if (!cursor.space.is_shared_code(cursor.place())) {
      if (!leave_compiled_pattern(cursor)) return std::nullopt;
      frames.push_back(context().marker("[regular expression]", symbols::CodeKind::runtime));
      return Step{};
    }
    stack()->note_compiled_code(frames);
    cursor.registers.set(attach::reg::sp, sp_of_main_loop(cursor));
    cursor.registers.set(attach::reg::pc, in_main_loop_);
    cursor.was_interrupted = true;
    return std::nullopt;
  }

 private:
  // Compiled code pushes a little for some calls, and all registers to leave a trace. The main loop is always
  // called through a pointer.
  std::uint64_t sp_of_main_loop(Cursor& cursor) const {
    constexpr std::uint64_t most_pushed = 320;
    const std::uint64_t sp = cursor.registers.sp();
    for (std::uint64_t own = sp; main_loop_size_ != 0 && own <= sp + most_pushed; own += 8) {
      const std::uint64_t pc = cursor.stack.read(own + main_loop_size_ - 8).value_or(0);
      const symbols::MappedCode* caller = cursor.space.find(pc);
      if (caller != nullptr && follows_indirect_call(*caller, pc)) return own;
    }
    return sp;
  }

  Description describe() const override {
    return {.name = version_.empty() ? "PHP" : "PHP " + version_,
            .shown = "PHP functions with their lines, among the native frames",
            .if_unknown = "its stacks have native frames only",
            .known = "8.1 to 8.5 are read, unless they are thread-safe",
            .without_stops = "stacks lack their PHP frames, which can be read only by BPF or in a stop"};
  }

  void try_to_start(const symbols::AddressSpace& /*space*/) override {
    symbols::Module& engine = *code().module;
    const attach::Process& process = *context().process;
    const auto layout = find_layout(version_, address_of(code(), "executor_globals"));
    if (!layout) return;
    if (!is_confirmed(process, *layout, address_of(code(), "compiler_globals"))) return note_failed_check();
    const symbols::AddressRange main_loop = engine.exported("execute_ex").value_or(symbols::AddressRange());
    in_main_loop_ = code().bias + (main_loop.start + main_loop.end) / 2;
    const auto rule = engine.frame_rule(in_main_loop_ - code().bias);
    main_loop_size_ = rule && rule->cfa.source == attach::reg::sp ? rule->cfa.offset : 0;
    const int main_thread = process.inner_id(process.id());
    start({engine, FunctionParts(engine, main_loop), role_of}, std::make_shared<FrameReader>(*layout, main_thread),
          {context(), std::make_unique<FrameReader>(*layout, main_thread), "[freed PHP code]"});
  }

  std::string version_;
  std::uint64_t in_main_loop_ = 0;
  std::uint64_t main_loop_size_ = 0;  // of its frame, unless that has a frame pointer
};

}  // namespace
}  // namespace php

std::unique_ptr<Runtime> detect_php(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* engine = claim_module(space, [](symbols::Module& module) {
    return (module.is_program() || module.file_name().find("php") < 5) && module.exported("zend_execute_scripts") &&
           module.exported("execute_ex");
  });
  return engine != nullptr ? std::make_unique<php::Php>(context, *engine) : nullptr;
}

}  // namespace sampler::unwind
