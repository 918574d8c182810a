#include "unwind/runtimes/node/stepper.h"

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"

namespace sampler::unwind::node {
namespace {

namespace reg = attach::reg;
using symbols::CodeKind;
using symbols::Tier;

constexpr std::uint64_t largest_frame = 1U << 20;

symbols::Naming naming_of(std::vector<symbols::SourceFrame> sources, Tier tier) {
  const std::string file = sources.back().file;
  return {std::move(sources), true, {file.empty() ? CodeKind::runtime : CodeKind::managed, tier, {}, {}, file}};
}

}  // namespace

void Stepper::start_round() {
  constexpr std::size_t most_places = 200'000;
  code_.start_round();
  wasm_.start_round();
  if (named_wasm_.size() > most_places) named_wasm_.clear();
  bytecode_positions_.clear();
  if (named_.size() > most_places) named_.clear();
  if (builtins_.size() > most_places) builtins_.clear();
}

// None if it is not V8's generated code.
std::optional<Stepper::Code> Stepper::code_at(const Cursor& cursor, std::uint64_t pc) {
  const symbols::MappedCode* mapped = cursor.space.find(pc);
  if (mapped == nullptr) return std::nullopt;
  if (mapped->module->id() == symbols::anonymous_code) return Code{pc};
  if (mapped->module != &engine_) return std::nullopt;
  const std::uint64_t offset = pc - mapped->bias;
  const auto [entry, is_new] = builtins_.try_emplace(offset);
  if (is_new) {
    const auto symbol = engine_.symbol(offset);
    const bool is_one =
        symbol ? symbol->name.starts_with("Builtins_") : !engine_.unwind_range(offset) && !engine_.is_stub(offset);
    entry->second = {
        is_one, is_one && symbol &&
                    (symbol->name.ends_with("Handler") || symbol->name.starts_with("Builtins_InterpreterEnt"))};
  }
  return entry->second.is_one ? std::optional(Code{pc, offset, entry->second}) : std::nullopt;
}

bool Stepper::is_return_address(const Cursor& cursor, std::uint64_t address) {
  return code_at(cursor, address - 1) &&
         ends_with_call(context_.process->read_bytes(address - longest_call, longest_call));
}

std::shared_ptr<const Function> Stepper::function_of(std::uint64_t fp) {
  const auto entry_at = [&](std::uint64_t index) { return notes_.subspan(index * FrameReader::entry_size); };
  const std::uint64_t count = notes_.size() / FrameReader::entry_size;
  const std::uint64_t index =
      symbols::count_while(count, [&](std::uint64_t each) { return entry_at(each)[FrameReader::frame] < fp; });
  if (index == count || entry_at(index)[FrameReader::frame] != fp) return nullptr;
  auto function = functions_.find(entry_at(index)[FrameReader::shared], entry_at(index)[FrameReader::mark]);
  if (!function || function->epoch.holds_for(sample_)) return function;
  if (function->name_hash != entry_at(index)[FrameReader::name_hash]) return nullptr;
  return std::make_shared<const Function>(function->without_script());
}

Frame Stepper::frame_of(const std::shared_ptr<const Function>& function, Tier tier, std::int64_t position) {
  const auto [entry, is_new] = named_.try_emplace({function, tier, position});
  if (is_new) entry->second = context_.add_method(naming_of({function->at(position)}, tier));
  return context_.frame_in(entry->second);
}

Frame Stepper::frame_of(CompiledCode& compiled, std::uint64_t pc) {
  has_hidden_inlining_ |= compiled.positions.empty() && !compiled.inlinings.empty();
  const auto [entry, is_new] = compiled.named.try_emplace(pc);
  if (is_new) entry->second = context_.add_method(naming_of(compiled.sources_at(pc), Tier::optimised));
  return context_.frame_in(entry->second);
}

// The frame has its offset as of the last call that it made.
std::int64_t Stepper::interpreted_position(Cursor& cursor, std::uint64_t fp) {
  const std::uint64_t bytecodes = cursor.stack.read(fp - bytecodes_slot).value_or(0);
  const auto [entry, is_new] = bytecode_positions_.try_emplace(bytecodes);
  auto& [table, epoch] = entry->second;
  if (is_new && heap_.type_of(bytecodes) == layout_.type.bytecodes) {
    table = heap_.bytes_of(heap_.field(bytecodes, layout_.bytecodes.positions));
    epoch = heap_.epoch();
  }
  if (!epoch.holds_for(sample_)) return -1;
  return position_at(table,
                     (cursor.stack.read(fp - bytecode_offset_slot).value_or(0) >> 32) + 1 - layout_.bytecodes.first)
      .offset;
}

void Stepper::add_frame(Cursor& cursor, const Code& code, std::uint64_t fp, Frames& frames) {
  const auto slot = cursor.stack.read(fp - context_or_type_slot);
  // The copy ends before the frame says what it is.
  if (!slot && fp >= cursor.registers.sp() + function_slot) return;
  const std::uint64_t context_or_type = slot.value_or(0);
  const bool is_generated = code.pc != 0 && !code.builtin.is_one;
  if (!is_object(context_or_type) || !is_object(cursor.stack.read(fp - function_slot).value_or(0))) {
    const std::uint64_t type = context_or_type / 2;
    if (code.builtin.is_one && !code.builtin.is_interpreter) frames.push_back({engine_.id(), code.offset});
    if (!is_generated) return;
    frames.push_back(type == layout_.regexp_frame ? context_.marker("[regular expression]", CodeKind::managed)
                     : type >= layout_.first_wasm_frame && type <= layout_.last_wasm_frame
                         ? context_.marker("[WebAssembly]", CodeKind::managed)
                         : context_.frame_in(context_.add_method(symbols::stub_naming())));
    return;
  }
  const auto function = function_of(fp);
  CompiledCode* compiled = is_generated ? code_.find(code.pc, sample_) : nullptr;
  if (compiled != nullptr && compiled->function && (!function || compiled->function->is_same(*function))) {
    frames.push_back(frame_of(*compiled, code.pc));
  } else if (!function) {
    (notes_.empty() ? cursor.wants_stop : cursor.came_late) = true;
    frames.push_back(context_.marker("[unread JavaScript]", CodeKind::managed));
  } else if (function->script && code.builtin.is_one) {
    frames.push_back(
        frame_of(function, Tier::interpreted, cursor.was_interrupted ? -1 : interpreted_position(cursor, fp)));
  } else if (code.builtin.is_one && engine_.symbol(code.offset) &&
             !engine_.symbol(code.offset)->name.starts_with("Builtins_CEntry")) {
    frames.push_back({engine_.id(), code.offset});
  } else {
    if (is_generated && compiled == nullptr)
      frames.push_back(context_.marker("[inlined calls not known]", CodeKind::managed));
    frames.push_back(frame_of(
        function, compiled != nullptr && compiled->tier == Tier::baseline ? Tier::baseline : Tier::unknown));
  }
}

void Stepper::leave_deoptimiser(Cursor& cursor, const Code& code, std::span<const std::uint64_t> header,
                                Frames& frames) {
  frames.push_back({engine_.id(), code.offset});
  const auto function = function_of(header[FrameReader::deoptimised_fp]);
  frames.push_back(function ? frame_of(function, Tier::optimised)
                            : context_.marker("[unread JavaScript]", CodeKind::managed));
  cursor.registers.keep_only(0);
  cursor.registers.set(reg::sp, header[FrameReader::callers_sp]);
  cursor.registers.set(reg::fp, header[FrameReader::callers_fp]);
  cursor.registers.set(reg::pc, header[FrameReader::callers_pc]);
}

FrameStepper::Step Stepper::leave_wasm(Cursor& cursor, const WasmFunction& function, Frames& frames) {
  const auto [entry, is_new] = named_wasm_.try_emplace(function.name);
  if (is_new) entry->second = context_.add_method({{{function.name, function.name}}, true, {CodeKind::managed}});
  frames.push_back(context_.frame_in(entry->second));
  if (cursor.was_interrupted && leave_frameless_wasm(cursor, function)) return {};
  return {leave_frame(cursor, {})};
}

std::optional<FrameStepper::Step> Stepper::step(Cursor& cursor, std::span<const std::uint64_t> notes,
                                                Frames& frames) {
  std::optional<Code> code = code_at(cursor, cursor.place());
  if (!code) return std::nullopt;
  const bool was_held = notes.size() >= FrameReader::header_size;
  notes_ = notes.subspan(was_held ? FrameReader::header_size : 0);
  heap_.collection_counter = was_held ? notes[FrameReader::collection_counter] : 0;
  sample_ = {cursor.time, was_held ? notes[FrameReader::era] : 0};
  if (was_held && code->builtin.is_one && !cursor.was_interrupted &&
      cursor.registers.sp() == notes[FrameReader::deoptimiser_sp]) {
    leave_deoptimiser(cursor, *code, notes, frames);
    return FrameStepper::Step{};
  }
  const auto fp = cursor.registers.get(reg::fp);
  if (!fp) return FrameStepper::Step{WalkEnd::missing_register};
  const std::uint64_t sp = cursor.registers.sp();
  if (*fp - sp > largest_frame || *fp % 8 != 0) return std::nullopt;
  if (const auto wasm = code->builtin.is_one ? std::nullopt : wasm_.find(cursor.place(), sample_))
    return leave_wasm(cursor, *wasm, frames);
  // Other code may lack unwind tables too, but has no JavaScript frame.
  if (some_builtin_ == 0 && code->builtin.is_one && function_of(*fp)) some_builtin_ = code->offset;
  const Code own = *code;
  if (cursor.was_interrupted && leave_frameless(cursor, *code, frames)) return FrameStepper::Step{};
  // What is still being pushed says nothing yet.
  if (!cursor.was_interrupted || *fp - sp >= argument_count_slot || code->pc != 0)
    add_frame(cursor, *code, *fp, frames);
  return FrameStepper::Step{leave_frame(cursor, own)};
}

}  // namespace sampler::unwind::node
