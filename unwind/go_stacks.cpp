#include "unwind/go_stacks.h"

#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"
#include "unwind/go_callers.h"
#include "unwind/go_code.h"

namespace sampler::unwind {
namespace {

namespace reg = attach::reg;

constexpr std::uint64_t go_word = sizeof(std::uint64_t);
constexpr std::uint64_t frame_record_size = 2 * go_word;

// The sp that `asmcgocall` had before it switched. C code may have lost the frame pointer, and a call back into Go
// may have moved the goroutine's stack.
std::optional<std::uint64_t> sp_before_c_call(Cursor& cursor, const Location& here) {
  const auto function = here.code->module->symbol(here.offset);
  if (cursor.was_interrupted || !function) return std::nullopt;
  const auto offset = saved_goroutine_offset(
      symbols::slice(here.code->module->code_at(function->start), 0, function->end - function->start));
  if (!offset) return std::nullopt;
  const auto depth = cursor.stack.read(cursor.registers.sp() + *offset - go_word);
  const auto goroutine = cursor.stack.read(cursor.registers.sp() + *offset);
  cursor.stack.leave_own_stack();
  if (!depth || !goroutine) return std::nullopt;
  if (*goroutine == 0) return depth;
  if (const auto end = cursor.stack.read(*goroutine + goroutine_stack_end)) return *end - *depth;
  // A later value serves, since it is then only compared with the frame pointer.
  std::array<std::uint8_t, go_word> end{};
  if (!cursor.space.read_live_code(*goroutine + goroutine_stack_end, end)) return std::nullopt;
  const std::uint64_t sp = symbols::ByteReader(end).read<std::uint64_t>() - *depth;
  constexpr std::uint64_t largest_caller = 256;
  return cursor.registers.get(reg::fp).value_or(0) - sp < largest_caller ? std::optional(sp) : std::nullopt;
}

std::optional<WalkEnd> cross_c_call(Cursor& cursor, const Locator& locator, const Location& here) {
  const auto sp = sp_before_c_call(cursor, here);
  if (!sp) {
    cursor.wants_stop = true;
    return WalkEnd::runtime_unread;
  }
  const std::uint64_t cfa = *sp + go_frame_size(here);
  const auto return_address = cursor.stack.read(cfa - go_word);
  if (!return_address) return WalkEnd::outside_snapshot;
  if (direct_callee(locator.space, *return_address) != here.place->go_function + here.code->bias)
    return WalkEnd::bad_return_address;
  // A thread that is being stopped cannot tell whether events would do.
  cursor.wants_stop = cursor.wants_stop || !cursor.notes.empty();
  cursor.registers = {};
  cursor.registers.set(reg::sp, cfa);
  cursor.registers.set(reg::pc, *return_address);
  return std::nullopt;
}

// What of the kernel's chain starts with the frame record at `fp`. The way there must lie in the copy.
std::span<const std::uint64_t> chain_from(const attach::Snapshot& snapshot, std::uint64_t fp) {
  StackReader copy(snapshot.stack);
  std::span<const std::uint64_t> rest = snapshot.frame_chain;
  auto record = snapshot.registers.get(reg::fp);
  for (; record && record != fp && !rest.empty(); rest = rest.subspan(1))
    record = copy.read(*record + go_word) == rest.front() ? copy.read(*record) : std::nullopt;
  return record == fp ? rest : std::span<const std::uint64_t>();
}

// Assembly uses the register for other things, and an epilogue gives it back before the tables say so.
bool is_frame_pointer_in_place(const Cursor& cursor, const Location& here) {
  return switches_stacks(here.place->go_role) || !here.place->has_go_frame_pointer ||
         cursor.registers.get(reg::fp) == cursor.registers.sp() + go_frame_size(here) - frame_record_size;
}

bool borders_on_c(const Location& here) {
  return here.place->go_role == GoRole::calls_c || here.place->go_role == GoRole::called_by_c;
}

}  // namespace

std::optional<WalkEnd> cross_go_stacks(Cursor& cursor, const Locator& locator, const Location& here,
                                       const Frames& frames) {
  if (frame_pointer_rule() == nullptr) return WalkEnd::no_unwind_info;
  if (here.place->go_role == GoRole::calls_c && !cursor.was_interrupted) return cross_c_call(cursor, locator, here);
  cursor.wants_stop = cursor.wants_stop || here.place->go_role == GoRole::called_by_c;
  const auto fp = cursor.registers.get(reg::fp);
  if (!fp) return WalkEnd::missing_register;
  cursor.stack.leave_own_stack();
  const auto callers_fp = cursor.stack.read(*fp);
  const auto recorded = cursor.stack.read(*fp + go_word);
  if (!callers_fp || !recorded) return WalkEnd::outside_snapshot;
  const auto return_address = find_go_return(locator, here, frames, *recorded);
  if (!return_address) return WalkEnd::runtime_unread;

  const bool is_own = here.place->has_go_frame_pointer;
  cursor.registers = {};
  cursor.registers.set(reg::pc, *return_address);
  cursor.registers.set(reg::fp, is_own ? *callers_fp : *fp);
  cursor.registers.set(reg::sp,
                       *fp + frame_record_size - (is_own ? 0 : go_frame_size(locator.locate(*return_address - 1))));
  return std::nullopt;
}

WalkEnd follow_frame_chain(const attach::Snapshot& snapshot, Cursor& cursor, const Locator& locator,
                           Frames& frames) {
  Location here = locator.locate(cursor.place());
  const auto fp = cursor.registers.get(reg::fp);
  if (snapshot.frame_chain.empty() || here.place == nullptr || here.place->go_function == 0 || !fp ||
      frames.empty() || frames.back() != here.frame())
    return WalkEnd::outside_snapshot;
  std::span<const std::uint64_t> chain = chain_from(snapshot, *fp);
  const auto give_up = [&] {
    // Stops are not worth it for the few samples that Go code loses.
    cursor.wants_stop = cursor.wants_stop || borders_on_c(here);
    return WalkEnd::runtime_unread;
  };
  if (chain.empty() || !is_frame_pointer_in_place(cursor, here)) return give_up();
  cursor.stack.leave_own_stack();
  while (!chain.empty()) {
    const auto return_address = find_go_return(locator, here, frames, chain.front());
    const auto skipped = return_address ? std::nullopt : find_go_caller(locator, here, chain.front());
    if (!return_address && !skipped) return give_up();
    if (skipped) frames.push_back(*skipped);
    const Location caller = locator.locate_return(return_address.value_or(chain.front()));
    if (caller.place == nullptr) return give_up();
    if (skipped || here.place->has_go_frame_pointer) chain = chain.subspan(1);
    here = caller;
    frames.push_back(here.frame());
    if (here.place->go_role == GoRole::root) return WalkEnd::root;
    if (borders_on_c(here) || here.place->go_role == GoRole::injected) return give_up();
  }
  return WalkEnd::outside_snapshot;
}

}  // namespace sampler::unwind
