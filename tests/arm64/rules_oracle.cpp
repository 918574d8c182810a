// For each instruction of the C library's functions, compares the rule that is derived from the code with the
// compiler's own. Prints how many agree, how many differ, and how many could not be derived.
#include <unistd.h>

#include <cstdio>

#include "symbols/byte_reader.h"
#include "symbols/module_set.h"
#include "unwind/code_rules.h"
#include "unwind/step.h"

namespace {

using namespace sampler;
namespace reg = attach::reg;

// Where a rule finds the caller, in a stack whose every word is its own address. None if it needs a frame pointer.
std::optional<std::pair<std::uint64_t, std::uint64_t>> caller_by(const symbols::FrameRule& rule) {
  constexpr std::uint64_t sp = 1U << 20;
  static const attach::StackPiece piece = [] {
    attach::StackPiece made = {sp, std::vector<std::uint8_t>(1U << 18)};
    for (std::uint64_t address = sp; address < made.end(); address += 8)
      std::memcpy(&made.bytes[address - sp], &address, 8);
    return made;
  }();
  attach::Registers registers;
  registers.set(reg::sp, sp);
  registers.set(reg::lr, 1);
  unwind::StackReader stack({&piece, 1});
  if (unwind::step(rule, registers, stack)) return std::nullopt;
  return std::pair(registers.sp(), registers.pc());
}

// After `ldp x29, x30, [sp, #N]`, until the frame is popped, the return address is in both places.
bool has_reloaded_link(symbols::Module& library, std::uint64_t address) {
  for (std::uint64_t back = 4; back <= 48; back += 4) {
    const auto word = symbols::ByteReader(library.code_at(address - back)).read<std::uint32_t>();
    if ((word & 0xffc07fff) == 0xa9407bfd) return true;
  }
  return false;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const auto process = attach::open_process(arguments[1], false, true);
  symbols::ModuleSet modules;
  int agree = 0;
  int differ = 0;
  int unknown = 0;
  for (const attach::Region& region : process->read_map()) {
    if (!region.executable || !region.path.ends_with("libc.so.6")) continue;
    symbols::Module& library = modules.open(process, region);
    const symbols::Segment code = library.code_segments().front();
    // A spread of places, since all would take minutes under emulation.
    for (std::uint64_t address = code.start; address < code.end; address += 4 * 29) {
      const auto function = library.symbol(address);
      const auto table = function ? library.frame_rule(address) : std::nullopt;
      const auto expected = table ? caller_by(*table) : std::nullopt;
      if (!expected) continue;
      const attach::Bytes bytes =
          symbols::slice(library.code_at(function->start), 0, function->end - function->start);
      const auto rule =
          unwind::CodeRules(bytes, function->start, unwind::CodeRules::Extent::function).rule(address);
      const auto found = rule ? caller_by(*rule) : std::nullopt;
      // Just after its store, the return address is in the register still.
      const bool same = found && found->first == expected->first &&
                        (found->second == expected->second || expected->second == 1 ||
                         (found->second == 1 && has_reloaded_link(library, address)));
      ++(!found ? unknown : same ? agree : differ);
      if (found && !same)
        std::fprintf(stderr, "%.*s %lx\n", static_cast<int>(function->name.size()), function->name.data(), address);
    }
  }
  std::printf("%d %d %d\n", agree, differ, unknown);
}
