#include "unwind/runtimes/go/start_function.h"

#include "symbols/elf/elf_module.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::go {
namespace {

// The `funcID` of the function that starts at `address`. See `moduledata` and `_func` in Go's runtime/symtab.go.
std::optional<std::uint8_t> function_id(const attach::Process& process, const Layout& layout,
                                        std::uint64_t address) {
  enum : std::uint8_t { header, records = 13, index = 16, count, text = 22 };
  constexpr std::uint32_t header_of_1_18 = 0xfffffff0;
  const auto module = value_at<std::array<std::uint64_t, text + 1>>(process, layout.module_data);
  const auto entry = [&](std::uint64_t number) {
    return value_at<std::array<std::uint32_t, 2>>(process, module[index] + 8 * number);
  };
  const auto [start, record] = entry(symbols::count_while(
      module[count], [&](std::uint64_t number) { return module[text] + entry(number)[0] < address; }));
  if (module[text] + start != address) return std::nullopt;
  const std::uint64_t offset = value_at<std::uint32_t>(process, module[header]) == header_of_1_18 ? 36 : 40;
  return process.read_value<std::uint8_t>(module[records] + record + offset);
}

// Up to Go 1.21 it is named like any closure. The number that marks it changes from version to version.
bool is_wrapper(const attach::Process& process, const Layout& layout, std::uint64_t address) {
  const std::uint8_t id = function_id(process, layout, address).value_or(0);
  return id != 0 && id == function_id(process, layout, layout.known_wrapper);
}

// The outermost call that is inlined there, if any.
std::string inlined_at(symbols::Module& module, std::uint64_t offset) {
  auto* elf = dynamic_cast<symbols::ElfModule*>(&module);
  if (elf == nullptr || elf->go_table() == nullptr) return {};
  const std::vector<symbols::SourceFrame> calls = elf->go_table()->source_frames(offset);
  return calls.size() > 1 ? calls.rbegin()[1].name : "";
}

std::string start_name(const attach::Process& process, const Layout& layout, const symbols::AddressSpace& space,
                       std::uint64_t start_pc, const ParkedStack& stack) {
  const symbols::MappedCode* code = space.find(start_pc);
  const auto first = code != nullptr ? code->module->symbol(start_pc - code->bias) : std::nullopt;
  if (!first) return {};
  const Frames& frames = *stack.frames;
  // The outermost frame is `runtime.goexit`.
  for (std::size_t count = frames.size(); count > 1 && first->contains(frames.rbegin()[1].offset); --count) {
    const Frame& frame = frames[count - 2];
    const auto function = frame.code == code->module->id() ? code->module->symbol(frame.offset) : std::nullopt;
    if (!function) break;
    if (!is_wrapper(process, layout, function->start + code->bias)) return std::string(stack.functions[count - 2]);
    if (std::string inlined = inlined_at(*code->module, frame.offset); !inlined.empty()) return inlined;
    // It has been preempted before its call.
    if (count > 2 && stack.functions[count - 3] == "runtime.asyncPreempt") break;
  }
  return std::string(plain_go_name(first->name));
}

}  // namespace

StartFunction find_start_function(const attach::Process& process, const Layout& layout,
                                  const symbols::AddressSpace& space, const Goroutine& goroutine,
                                  const ParkedStack& stack) {
  const auto is_runtimes = [](std::string_view function) { return function.starts_with("runtime."); };
  std::string name = start_name(process, layout, space, goroutine.start_pc, stack);
  // The goroutine that runs finalizers is the program's while it does.
  const bool is_own = is_runtimes(name) && name != "runtime.main" && name != "runtime.corostart" &&
                      std::ranges::all_of(stack.functions, is_runtimes);
  return {std::move(name), is_own};
}

}  // namespace sampler::unwind::go
