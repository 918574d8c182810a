#include "unwind/runtimes/dotnet/runtime_code.h"

#include <elf.h>

#include <functional>
#include <map>

#include "symbols/byte_reader.h"
#include "unwind/x86_64/byte_pattern.h"

namespace sampler::unwind::dotnet {
namespace {

struct LoggedText {
  std::string_view text;
  Activity activity;
  bool has_callers_too = false;  // they stop the threads, or prepare the exception
};

constexpr std::array<LoggedText, 9> logged_texts = {{
    {"condemned generation num", Activity::gc, true},
    {"******* MANAGED EXCEPTION THROWN", Activity::exceptions, true},
    {"Processing exception at", Activity::exceptions, true},
    {"jit lock", Activity::jit},
    {"TieredCompilationManager::", Activity::jit},
    {"LoadTypeHandle: Loading Class", Activity::loading},
    {"DoRunClassInit: ", Activity::loading},
    {"Returned successfully from InitThreadManager", Activity::loading},
    {"DiagnosticServer - received IPC", Activity::tracing},
}};

Activity activity_of_call(std::string_view name) {
  static const std::map<std::string_view, Activity> known = {
      {"Enter", Activity::monitors},
      {"ReliableEnter", Activity::monitors},
      {"ReliableEnterTimeout", Activity::monitors},
      {"ObjWait", Activity::monitors},
      {"ObjPulse", Activity::monitors},
      {"ObjPulseAll", Activity::monitors},
      {"TryEnter_FastPath", Activity::monitors},
      {"TryEnter_FastPath_WithTimeout", Activity::monitors},
      {"Exit_FastPath", Activity::monitors},
      {"_Collect", Activity::gc},
      {"GCInterface_Collect", Activity::gc},
      {"AllocateNewArray", Activity::allocation},
      {"GCInterface_AllocateNewArray", Activity::allocation},
      {"GenericHandleWorker", Activity::loading},
  };
  const auto found = known.find(name);
  return found != known.end() ? found->second : name.starts_with("Monitor_") ? Activity::monitors : Activity::none;
}

// Calls `visit` with each offset at which that byte is.
template <typename Visit>
void for_each_opcode(attach::Bytes code, std::uint8_t opcode, const Visit& visit) {
  const std::string_view text(reinterpret_cast<const char*>(code.data()), code.size());
  const char wanted = static_cast<char>(opcode);
  for (std::size_t at = text.find(wanted); at != std::string_view::npos; at = text.find(wanted, at + 1)) visit(at);
}

// Of an instruction that ends with a distance of 32 bits at `operand`.
std::uint64_t relative_target(attach::Bytes code, std::uint64_t code_address, std::size_t operand) {
  return code_address + operand + 4 + symbols::ByteReader(code, operand).extended<std::int32_t>();
}

}  // namespace

Activity RuntimeCode::activity_at(std::uint64_t address) { return place_at(address).activity; }
bool RuntimeCode::prepares_call(std::uint64_t address) { return place_at(address).prepares_call; }

// push %rbp; call signal_handler_worker; pop %rbp; ret
bool RuntimeCode::handles_fault(std::uint64_t address) const {
  const attach::Bytes code = symbols::slice(library_.code_at(address - 5), 0, 8);
  return !code.empty() && code[0] == 0x55 && code[1] == 0xe8 && code[6] == 0x5d && code[7] == 0xc3;
}

const RuntimeCode::Place& RuntimeCode::place_at(std::uint64_t address) {
  if (!std::exchange(is_searched_, true)) {
    find_by_texts();
    find_by_tables();
    find_allocators();
    if (const auto start = library_.exported("coreclr_initialize")) note(start->start, Activity::loading);
  }
  const auto [entry, is_new] = places_.try_emplace(address);
  const auto function = is_new ? library_.unwind_range(address) : std::nullopt;
  if (!function) return entry->second;
  if (const auto known = functions_.find(function->start); known != functions_.end())
    entry->second.activity = known->second;
  if (handles_fault(address)) entry->second.activity = Activity::exceptions;
  // It keeps every register that may hold an argument: movdqa %xmm7, OFFSET(%rsp)
  const attach::Bytes code = code_of(*function);
  const attach::Bytes start = code.first(std::min<std::size_t>(code.size(), 200));
  entry->second.prepares_call = find_pattern(start, {0x66, 0x0f, 0x7f, 0xbc, 0x24}) < start.size() ||
                                find_pattern(start, {0x66, 0x0f, 0x7f, 0x7c, 0x24}) < start.size();
  return entry->second;
}

attach::Bytes RuntimeCode::code_of(const symbols::AddressRange& function) const {
  return symbols::slice(library_.code_at(function.start), 0, function.end - function.start);
}

void RuntimeCode::note(std::uint64_t address, Activity activity) {
  const auto function = library_.unwind_range(address);
  if (function) functions_[function->start] = std::max(functions_[function->start], activity);
}

// A quick path jumps to the slow one, and leaves no frame.
void RuntimeCode::note_with_tail_calls(std::uint64_t address, Activity activity, int depth) {
  const auto function = library_.unwind_range(address);
  if (!function || !functions_.try_emplace(function->start, activity).second || depth == 0) return;
  const attach::Bytes code = code_of(*function);
  for (std::size_t at = 1; at < code.size(); ++at) {
    const bool is_near = code[at] == 0xe9 || (code[at - 1] == 0x0f && code[at] >> 4 == 8);
    const bool is_short_after_pop = code[at] == 0xeb && code[at - 1] == 0x5d;
    if (!is_near && !is_short_after_pop) continue;
    const std::uint64_t target =
        is_near ? relative_target(code, function->start, at + 1)
                : function->start + at + 2 + symbols::ByteReader(code, at + 1).extended<std::int8_t>();
    const auto callee = function->contains(target) ? std::nullopt : library_.unwind_range(target);
    if (callee && callee->start == target) note_with_tail_calls(target, activity, depth - 1);
  }
}

// lea TEXT(%rip), REGISTER
void RuntimeCode::find_by_texts() {
  const attach::Bytes constants = library_.section(".rodata");
  const std::string_view texts(reinterpret_cast<const char*>(constants.data()), constants.size());
  const std::uint64_t texts_address = library_.section_address(".rodata");
  std::unordered_map<std::uint64_t, const LoggedText*> wanted;
  for (const LoggedText& logged : logged_texts) {
    const std::boyer_moore_horspool_searcher searcher(logged.text.begin(), logged.text.end());
    for (const auto* at = texts.begin(); (at = std::search(at, texts.end(), searcher)) != texts.end(); ++at) {
      const auto offset = static_cast<std::size_t>(at - texts.begin());
      wanted[texts_address + offset] = wanted[texts_address + (texts.rfind('\0', offset) + 1)] = &logged;
    }
  }
  const attach::Bytes code = library_.section(".text");
  const std::uint64_t code_address = library_.section_address(".text");
  std::unordered_map<std::uint64_t, Activity> callees;
  for_each_opcode(code, 0x8d, [&](std::size_t at) {
    if (at + 1 == code.size() || (code[at + 1] & 0xc7) != 5) return;
    const auto found = wanted.find(relative_target(code, code_address, at + 2));
    const auto function = found != wanted.end() ? library_.unwind_range(code_address + at) : std::nullopt;
    if (!function) return;
    note(function->start, found->second->activity);
    if (found->second->has_callers_too) callees[function->start] = found->second->activity;
  });
  find_callers(callees);
}

void RuntimeCode::find_callers(const std::unordered_map<std::uint64_t, Activity>& callees) {
  const attach::Bytes code = library_.section(".text");
  const std::uint64_t code_address = library_.section_address(".text");
  for_each_opcode(code, 0xe8, [&](std::size_t at) {
    if (const auto found = callees.find(relative_target(code, code_address, at + 1)); found != callees.end())
      note(code_address + at, found->second);
  });
}

// A QCall's entry is its name and then its function. An FCall's has them the other way round, after a number.
void RuntimeCode::find_by_tables() {
  const symbols::AddressRange code = {library_.section_address(".text"),
                                      library_.section_address(".text") + library_.section(".text").size()};
  const attach::Bytes texts = library_.section(".rodata");
  const std::uint64_t texts_address = library_.section_address(".rodata");
  const attach::Bytes relocations = library_.section(".rela.dyn");
  const auto relocation = [&](std::uint64_t index) {
    return symbols::ByteReader(relocations, index * sizeof(Elf64_Rela)).read<Elf64_Rela>();
  };
  std::uint64_t last_monitor = 0;
  for (std::uint64_t index = 1; index < relocations.size() / sizeof(Elf64_Rela); ++index) {
    const Elf64_Rela entry = relocation(index);
    const std::string_view name =
        symbols::text_at(texts, static_cast<std::uint64_t>(entry.r_addend) - texts_address);
    // `Environment` has a method of that name too.
    const bool exits_monitor = name == "Exit" && entry.r_offset - last_monitor <= 64;
    const Activity activity = exits_monitor ? Activity::monitors : activity_of_call(name);
    if (activity == Activity::none) continue;
    if (activity == Activity::monitors) last_monitor = entry.r_offset;
    for (const Elf64_Rela& beside : {relocation(index + 1), relocation(index - 1)}) {
      const auto function = static_cast<std::uint64_t>(beside.r_addend);
      if (!code.contains(function) ||
          (beside.r_offset != entry.r_offset + 8 && beside.r_offset + 8 != entry.r_offset))
        continue;
      note_with_tail_calls(function, activity);
      break;
    }
  }
}

// A short function that finds its thread's variables, subtracts two pointers, and compares that with a size.
void RuntimeCode::find_allocators() {
  constexpr std::uint64_t longest = 200;
  const attach::Bytes code = library_.section(".text");
  const std::uint64_t code_address = library_.section_address(".text");
  const auto is_wide = [](std::uint8_t prefix) { return prefix >> 3 == 9; };
  for_each_opcode(code, 0x29, [&](std::size_t at) {
    const attach::Bytes next = symbols::slice(code, at - 1, 6);
    if (next.empty() || !is_wide(next[0]) || next[2] < 0xc0 || !is_wide(next[3]) || next[4] != 0x39 ||
        next[5] < 0xc0)
      return;
    const auto function = library_.unwind_range(code_address + at);
    if (!function || function->end - function->start > longest) return;
    const attach::Bytes body = code_of(*function);
    if (find_pattern(body, {0x66, 0x48, 0x8d, 0x3d}) < body.size() ||
        find_pattern(body, {0x64, 0x48, 0x8b}) < body.size())
      note_with_tail_calls(function->start, Activity::allocation, 1);
  });
}

}  // namespace sampler::unwind::dotnet
