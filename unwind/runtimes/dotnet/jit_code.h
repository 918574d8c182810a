#pragma once

#include "unwind/runtimes/dotnet/code_block.h"
#include "unwind/runtimes/dotnet/event_pipe.h"
#include "unwind/runtimes/dotnet/method_log.h"
#include "unwind/runtimes/dotnet/runtime_objects.h"

namespace sampler::unwind::dotnet {

// The methods that the JIT has compiled. Memory has their unwind codes, names, lines and inlined calls. Events add
// tiers, type arguments, dynamic methods, and the times at which code came and went.
class JitCode {
 public:
  JitCode(const RuntimeContext& context, unsigned major_version, RuntimeObjects& objects,
          const EventPipe::News& news)
      : context_(context), major_version_(major_version), objects_(objects), news_(news), methods_(context) {}

  // Before each round of walks.
  void catch_up(std::span<const Event> events);

  // Null unless `address` is in a method.
  CodeBlock* block_at(const symbols::AddressSpace& space, std::uint64_t address);

  // Whether that has found a method freed, since the last call.
  bool take_freed() { return std::exchange(has_found_freed_, false); }

  // For a frame of `anonymous_code`. False if other code took its place before the walk, which then went by the
  // wrong rules.
  bool name(Frame& frame, attach::Time sampled, attach::Time walked);

  // From `address` to the end of the method that was there. Empty if no walk has met it.
  attach::Bytes code_at(std::uint64_t address, attach::Time walked);
  bool is_method_start(std::uint64_t address, attach::Time time);

  const std::string& domain() const { return methods_.domain(); }
  bool has_inlined_calls() const { return has_inlined_calls_; }

 private:
  void read_name(CodeBlock& block);
  void read_source(CodeBlock& block, const RuntimeObjects::Method& method);
  symbols::LineFinder lines_of(const RuntimeObjects::Method& method);
  bool has_same_name(const CodeBlock& block);
  void describe_from_memory(MethodLog::LoadedModule& module, const CodeBlock& block, attach::Time time) const;

  const RuntimeContext& context_;
  unsigned major_version_;
  RuntimeObjects& objects_;
  const EventPipe::News& news_;
  MethodLog methods_;
  symbols::CodeTable<std::unique_ptr<CodeBlock>> blocks_;
  std::map<std::shared_ptr<const symbols::Assembly>, symbols::LineFinder> lines_;
  std::uint64_t round_ = 0;
  attach::Time next_sweep_;
  bool has_inlined_calls_ = false;
  bool has_found_freed_ = false;
};

}  // namespace sampler::unwind::dotnet
