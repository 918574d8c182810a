#pragma once

#include "unwind/runtimes/hotspot/scopes.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::hotspot {

// Walks the frames of the VM's generated code on x86-64. A caller is taken only if a call can return there.
class Stepper {
 public:
  Stepper(const Host& host, Layout layout)
      : host_(host),
        layout_(std::move(layout)),
        methods_(*host.process, layout_),
        cache_(*host.process, layout_, methods_),
        scopes_(*host.process, layout_, methods_) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  const Layout& layout() const { return layout_; }

  void start_round();
  std::optional<FrameStepper::Step> step(Cursor& cursor, Frames& frames);

 private:
  struct Caller {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    std::optional<std::uint64_t> fp;
  };
  using Found = std::optional<Caller>;

  std::vector<std::uint8_t> code_at(std::uint64_t address, std::size_t size) const {
    return host_.process->read_bytes(address, size);
  }
  bool follows_call(std::uint64_t pc);
  bool can_return_to(std::uint64_t pc);
  bool holds_return_address(Cursor& cursor, std::uint64_t start, std::uint64_t end);
  Found checked(const Caller& caller) { return can_return_to(caller.pc) ? Found(caller) : std::nullopt; }
  Found above(Cursor& cursor, std::uint64_t sp);
  Found frameless(Cursor& cursor, std::uint64_t sp);

  void add_interpreted(const std::shared_ptr<const Method>& method, std::uint64_t bytecode_address, Frames& frames);
  Found leave_interpreted(Cursor& cursor, Frames& frames);
  std::optional<Found> leave_unfinished(Cursor& cursor, const CodeCache::Codelet& codelet, Frames& frames);
  Found leave_compiled(Cursor& cursor, Blob& blob, Frames& frames);
  std::optional<Found> leave_prologue_or_epilogue(Cursor& cursor, const Blob& blob);
  Found search_above(Cursor& cursor, const Blob& blob);
  bool follow_to_return(Cursor& cursor);
  Found leave_stub(Cursor& cursor, const Blob& blob);

  const Host& host_;
  Layout layout_;
  Methods methods_;
  CodeCache cache_;
  Scopes scopes_;
  std::map<std::pair<std::shared_ptr<const Method>, std::int64_t>, symbols::JitModule::MethodId> interpreted_;
};

}  // namespace sampler::unwind::hotspot
