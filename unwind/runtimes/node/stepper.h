#pragma once

#include "unwind/code_rules.h"
#include "unwind/runtimes/node/compiled_code.h"
#include "unwind/runtimes/node/engine_functions.h"
#include "unwind/runtimes/node/frame_reader.h"
#include "unwind/runtimes/node/wasm_code.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::node {

// Walks V8's frames. They are chained by the frame pointer, and each says which function it is of. So the stack is
// true whatever is known of the code, which adds only tiers, lines and inlined calls.
class Stepper {
 public:
  Stepper(const RuntimeContext& context, symbols::Module& engine, const Layout& layout)
      : context_(context),
        engine_(engine),
        layout_(layout),
        heap_(*context.process, layout_),
        functions_(heap_),
        code_(heap_, functions_),
        wasm_(heap_),
        some_builtin_(find_function(engine, "Builtins_JSEntry").value_or(symbols::AddressRange()).start) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  // Whether code was sampled that has inlined functions, and no record of where they are.
  bool has_hidden_inlining() const { return has_hidden_inlining_; }

  // The offset of one in the engine's file. In a stripped engine it is 0 until a walk has met one.
  std::uint64_t some_builtin() const { return some_builtin_; }

  void start_round();

  // `notes` are those of a `FrameReader`, if the thread was held.
  std::optional<FrameStepper::Step> step(Cursor& cursor, std::span<const std::uint64_t> notes, Frames& frames);

 private:
  // Builtins are in the engine's file, but have no unwind tables.
  struct Builtin {
    bool is_one = false;
    bool is_interpreter = false;  // it runs one bytecode, and is shown as the function that has that
  };
  struct Code {
    std::uint64_t pc = 0;  // 0 if it is not known
    std::uint64_t offset = 0;
    Builtin builtin;
  };

  std::optional<Code> code_at(const Cursor& cursor, std::uint64_t pc);
  bool is_return_address(const Cursor& cursor, std::uint64_t address);
  std::shared_ptr<const Function> function_of(std::uint64_t fp);
  Frame frame_of(const std::shared_ptr<const Function>& function, symbols::Tier tier, std::int64_t position = -1);
  Frame frame_of(CompiledCode& compiled, std::uint64_t pc);
  std::int64_t interpreted_position(Cursor& cursor, std::uint64_t fp);
  void add_frame(Cursor& cursor, const Code& code, std::uint64_t fp, Frames& frames);
  void leave_deoptimiser(Cursor& cursor, const Code& code, std::span<const std::uint64_t> header, Frames& frames);
  FrameStepper::Step leave_wasm(Cursor& cursor, const WasmFunction& function, Frames& frames);

  // Each CPU has its own of these.
  std::optional<WalkEnd> leave_frame(Cursor& cursor, const Code& code);
  // The code that was interrupted may have no frame, or not yet. True if the cursor has moved to its caller. Else
  // the frame at the frame pointer comes next, and `code` is forgotten unless that frame is its own.
  bool leave_frameless(Cursor& cursor, Code& code, Frames& frames);
  bool leave_frameless_wasm(Cursor& cursor, const WasmFunction& function);
  // Only x86-64 has this.
  std::optional<symbols::FrameRule> rule_in_builtin(std::uint64_t offset);

  const RuntimeContext& context_;
  symbols::Module& engine_;
  Layout layout_;
  Heap heap_;
  Functions functions_;
  CodeSpace code_;
  WasmCode wasm_;
  std::uint64_t some_builtin_;
  std::span<const std::uint64_t> notes_;  // without their header
  HeapEpoch sample_;
  bool has_hidden_inlining_ = false;
  std::unordered_map<std::uint64_t, Builtin> builtins_;
  std::unordered_map<std::uint64_t, CodeRules> builtin_rules_;
  std::unordered_map<std::uint64_t, std::pair<std::vector<std::uint8_t>, HeapEpoch>>
      bytecode_positions_;  // of this round
  std::map<std::tuple<std::shared_ptr<const Function>, symbols::Tier, std::int64_t>, symbols::JitModule::MethodId>
      named_;
  std::unordered_map<std::string, symbols::JitModule::MethodId> named_wasm_;
};

}  // namespace sampler::unwind::node
