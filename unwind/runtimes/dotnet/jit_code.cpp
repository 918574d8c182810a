#include "unwind/runtimes/dotnet/jit_code.h"

#include "symbols/clr/compiler_records.h"
#include "unwind/runtimes/dotnet/version.h"

namespace sampler::unwind::dotnet {

using attach::Time;
using namespace std::chrono_literals;

void JitCode::catch_up(std::span<const Event> events) {
  ++round_;
  for (const Event& event : events) methods_.add(event, news_.listening_since);
  if (const Time now = attach::Clock::now(); now >= next_sweep_) {
    methods_.forget_before(now - 15s);
    blocks_.forget_before(now - 15s);
    next_sweep_ = now + 1s;
  }
}

void JitCode::read_name(CodeBlock& block) {
  auto method = objects_.read_method(block.method_id());
  if (!method) return;
  block.is_collectible = method->is_collectible;
  // An assembly that has been unloaded since the sample may have had its place.
  if (method->is_collectible && !context_.options.is_one_look) block.named_since = attach::Clock::now();
  if (method->assembly && (!method->is_collectible || context_.options.is_one_look)) read_source(block, *method);
  block.naming = std::move(method->naming);
}

symbols::LineFinder JitCode::lines_of(const RuntimeObjects::Method& method) {
  constexpr std::size_t most_assemblies = 2000;
  if (!method.assembly) return {};
  if (lines_.size() > most_assemblies) lines_.clear();
  const auto [entry, is_new] = lines_.try_emplace(method.assembly);
  if (is_new)
    entry->second = context_.modules.pdb_search(context_.process, method.naming.origin.path).find(*method.assembly);
  return entry->second;
}

void JitCode::read_source(CodeBlock& block, const RuntimeObjects::Method& method) {
  constexpr std::size_t largest_record = 1U << 20;
  if (major_version_ > newest_known_version) return;
  std::optional<symbols::CompilerRecord> record;
  for (std::size_t size = 1024; !record && size <= largest_record; size *= 4)
    record = symbols::read_compiler_record(context_.process->read_bytes(block.record(), size), major_version_);
  if (!record || record->places.empty()) return;
  symbols::CodeSource source = {{{method.row, lines_of(method)}}, std::move(record->places)};
  for (std::size_t index = 1; index < record->calls.size(); ++index) {
    const symbols::InlinedCall& call = record->calls[index];
    const auto callee =
        objects_.read_method(call.method_id).value_or(RuntimeObjects::Method{{{symbols::SourceFrame()}}});
    symbols::SourceFrame frame = callee.naming.frames[0];
    frame.class_name = callee.naming.origin.class_name;
    frame.assembly = callee.naming.origin.assembly;
    source.methods.push_back({callee.row, lines_of(callee), std::move(frame), call.caller, call.call_offset});
    has_inlined_calls_ = true;
  }
  if (source.methods.size() > 1 || source.methods[0].lines) block.source = std::move(source);
}

// The same code, header and MethodDesc may be those of another assembly by now.
bool JitCode::has_same_name(const CodeBlock& block) {
  if (!block.is_collectible) return true;
  const auto method = objects_.read_method(block.method_id());
  if (!method) return !context_.process->is_alive();
  return method->naming.frames[0].system_name == block.naming->frames[0].system_name &&
         method->naming.origin.assembly == block.naming->origin.assembly &&
         method->naming.origin.path == block.naming->origin.path;
}

CodeBlock* JitCode::block_at(const symbols::AddressSpace& space, std::uint64_t address) {
  constexpr std::size_t most_blocks = 100'000;
  Time since = Time::min();
  if (auto* entry = blocks_.latest(address)) {
    CodeBlock& block = *entry->code;
    if (block.is_permanent || std::exchange(block.checked_in_round, round_) == round_) return &block;
    if (block.is_still_there(*context_.process) && has_same_name(block)) {
      // Its file may not have been found the first time.
      if (!block.naming && (news_.is_silent || news_.lacks_rundown)) read_name(block);
      return &block;
    }
    blocks_.retire(symbols::AddressRange(*entry), since = attach::Clock::now());
    has_found_freed_ = true;
  }
  std::unique_ptr<CodeBlock> block = CodeBlock::around(*context_.process, space, address);
  if (!block) return nullptr;
  block->checked_in_round = round_;
  // Now, since the process may be gone when it turns out that no event names it.
  read_name(*block);
  if (blocks_.size() >= most_blocks) blocks_.drop_if([](const auto&) { return true; });
  const symbols::AddressRange range = block->code();
  return blocks_.add(range, since, std::move(block)).code.get();
}

// Without a rundown, no event tells of a module that was loaded earlier.
void JitCode::describe_from_memory(MethodLog::LoadedModule& module, const CodeBlock& block, Time time) const {
  if (!module.assembly->name.empty() || !block.naming || time < block.named_since) return;
  const symbols::Origin& origin = block.naming->origin;
  if (origin.assembly.empty()) return;
  *module.assembly = {origin.assembly, block.is_collectible};
  module.path = origin.path;
}

bool JitCode::name(Frame& frame, Time sampled, Time walked) {
  const std::uint64_t address = frame.offset;
  const auto* met = blocks_.find(address, walked);
  CodeBlock* block = met != nullptr ? met->code.get() : nullptr;
  MethodLog::Entry* method = methods_.find(address, sampled);
  const MethodLog::Entry* successor = methods_.find(address, walked);
  const bool was_replaced = successor != nullptr && successor != method && successor->since > sampled &&
                            successor->since != news_.listening_since;
  // They differ if events were lost.
  const bool is_same =
      method != nullptr && block != nullptr && method->start == met->start && method->code.id == block->method_id();
  if (method != nullptr && (is_same || block == nullptr || was_replaced)) {
    if (is_same) describe_from_memory(*method->code.module, *block, sampled);
    frame = methods_.frame_in(*method, address, is_same && block->source ? &*block->source : nullptr);
    if (is_same) block->is_permanent = !method->code.may_be_unloaded();
  } else if (block != nullptr && block->naming && !was_replaced &&
             std::max(met->since, block->named_since) <= sampled) {
    if (!block->named)
      block->named =
          context_.add_method(*block->naming, block->source ? *block->source : symbols::JitModule::Lines());
    frame = context_.frame_in(*block->named, address - met->start);
  }
  return !was_replaced;
}

attach::Bytes JitCode::code_at(std::uint64_t address, Time walked) {
  const auto* met = blocks_.find(address, walked);
  return met != nullptr ? symbols::slice(met->code->code().bytes(), address - met->start) : attach::Bytes();
}

bool JitCode::is_method_start(std::uint64_t address, Time time) {
  const MethodLog::Entry* method = methods_.find(address, time);
  return method != nullptr && method->start == address;
}

}  // namespace sampler::unwind::dotnet
