#pragma once

#include "unwind/runtimes/hotspot/scopes.h"
#include "unwind/runtimes/hotspot/stubs.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::hotspot {

// Below the frame pointer in an interpreted frame.
constexpr std::uint64_t callers_sp_slot = 8;
constexpr std::uint64_t method_slot = 24;

constexpr std::uint64_t largest_frame = 1U << 20;

// Walks the frames of the VM's generated code. A caller is taken only if a call can return there.
class Stepper {
 public:
  Stepper(const RuntimeContext& context, Layout layout)
      : context_(context),
        layout_(std::move(layout)),
        unloading_(*context.process, layout_),
        methods_(*context.process, layout_, unloading_),
        cache_(*context.process, layout_, methods_, unloading_),
        stubs_(*context.process, layout_),
        scopes_(*context.process, layout_, methods_) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  const Layout& layout() const { return layout_; }

  // Whether a thread was running compiled code whose records may leave an inlined method out.
  bool has_hidden_inlining() const { return has_hidden_inlining_; }

  // Whether it has given `[unread Java]` since the last call.
  bool take_mark() { return std::exchange(has_marked_frame_, false); }

  void start_round();
  std::optional<FrameStepper::Step> step(Cursor& cursor, Frames& frames);

  // A step may lead here, but no further.
  std::uint64_t return_barrier() const { return stubs_.return_barrier(); }

  // Appends the frames in what `Chunks` has copied at `time`. False unless they end in a virtual thread's first.
  bool add_frozen(std::span<const std::uint64_t> chunks, attach::Time time, Frames& frames);

  // Each is null if there is none.
  std::shared_ptr<const Method> method_at(std::uint64_t address) { return methods_.find(address); }
  const Blob* blob_with_header(std::uint64_t address) { return cache_.with_header(address); }

 private:
  struct Caller {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    std::optional<std::uint64_t> fp;
  };
  // How a compiled frame was seen.
  struct Sighting {
    attach::Time time;
    bool was_interrupted = false;
    bool calls_java = false;
  };
  using Found = std::optional<Caller>;

  std::vector<std::uint8_t> code_at(std::uint64_t address, std::size_t size) const {
    return context_.process->read_bytes(address, size);
  }
  bool follows_call(std::uint64_t pc);
  bool can_return_to(std::uint64_t pc);
  bool is_in_freed_code(std::uint64_t pc);
  bool holds_return_address(Cursor& cursor, std::uint64_t start, std::uint64_t end);
  Found checked(const Caller& caller) { return can_return_to(caller.pc) ? Found(caller) : std::nullopt; }
  Found above(Cursor& cursor, std::uint64_t sp);

  Frame unread_frame();
  Frame interpreted_frame(const std::shared_ptr<const Method>& method, std::uint64_t bytecode_address,
                          attach::Time time);
  Found leave_interpreted(Cursor& cursor, bool is_being_filled, Frames& frames);
  void add_compiled(Blob& blob, std::uint64_t pc, Sighting seen, Frames& frames);
  Found leave_doubtful(Cursor& cursor, const Blob& blob);
  Found leave_compiled(Cursor& cursor, Blob& blob, bool calls_java, Frames& frames);
  Found search_above(Cursor& cursor, const Blob& blob);
  bool add_chunk(std::span<const std::uint64_t> words, attach::Time time, Frames& frames);

  // None if it has moved the cursor itself.
  std::optional<Found> cross_stub(Cursor& cursor, Blob& blob, Frames& frames);

  // Each CPU has its own of these. The first two are for an interrupted method, and give none if its frame is
  // whole.
  std::optional<Found> leave_unfinished(Cursor& cursor, const CodeCache::Codelet& codelet, Frames& frames);
  std::optional<Found> leave_prologue_or_epilogue(Cursor& cursor, const Blob& blob);
  std::optional<Found> leave_any_stub(Cursor& cursor, const Blob& blob, const Stub* stub);
  Found frameless(Cursor& cursor, std::uint64_t sp);

  // Only x86-64 has these.
  bool follow_to_return(Cursor& cursor);
  const Stub* stub_called_before(std::uint64_t pc);
  Found leave_framed_stub(Cursor& cursor, const Stub& stub);
  Found leave_by_frame_pointer(Cursor& cursor);
  Found leave_stub(Cursor& cursor, const Blob& blob);

  const RuntimeContext& context_;
  Layout layout_;
  Unloading unloading_;
  Methods methods_;
  CodeCache cache_;
  Stubs stubs_;
  Scopes scopes_;
  bool has_hidden_inlining_ = false;
  bool has_marked_frame_ = false;
  bool has_java_callee_ = false;  // the frame before is that of a method
  bool is_deoptimising_ = false;  // the frame before is that of the VM's deoptimiser, or one that it is making
  std::map<std::pair<std::shared_ptr<const Method>, std::int64_t>, symbols::JitModule::MethodId> interpreted_;
};

}  // namespace sampler::unwind::hotspot
