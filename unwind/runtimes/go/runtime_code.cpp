#include "unwind/runtimes/go/runtime_code.h"

#include <array>

#include "symbols/byte_reader.h"
#include "unwind/go_code.h"
#include "unwind/go_frames.h"

namespace sampler::unwind::go {
namespace {

// Marking, in workers and in goroutines that must assist; the phases; sweeping; and the write barrier's queue.
bool is_collector(std::string_view function) {
  constexpr std::array<std::string_view, 12> names = {"runtime.gcBgMarkWorker",
                                                      "runtime.gcAssistAlloc",
                                                      "runtime.gcDrain",
                                                      "runtime.gcDrainN",
                                                      "runtime.gcStart",
                                                      "runtime.gcMarkDone",
                                                      "runtime.GC",
                                                      "runtime.bgsweep",
                                                      "runtime.sweepone",
                                                      "runtime.wbBufFlush",
                                                      "runtime.(*mheap).reclaim",
                                                      "runtime.(*sweepLocked).sweep"};
  // Its closures too, for a stack that ends before their caller.
  return std::ranges::count(names, function.substr(0, function.find(".func"))) > 0;
}

}  // namespace

// The linker puts the runtime's Go functions before its assembly, where `goexit` comes after the others.
void for_each_runtime_function(const symbols::MappedCode& code,
                               const std::function<void(std::string_view, symbols::AddressRange)>& use) {
  constexpr std::uint64_t alignment = 16;
  for (const symbols::Segment& segment : code.module->code_segments()) {
    for (std::uint64_t at = segment.start; at < segment.end;) {
      const auto function = code.module->symbol(at);
      at = (std::max(at + 1, function ? function->end : 0) + alignment - 1) / alignment * alignment;
      if (!function) continue;
      const std::string_view name = plain_go_name(function->name);
      use(name, {function->start + code.bias, function->end + code.bias});
      if (name == "runtime.goexit") return;
    }
  }
}

RuntimeCode RuntimeCode::find(const symbols::MappedCode& code) {
  RuntimeCode found;
  for_each_runtime_function(code, [&](std::string_view name, symbols::AddressRange range) {
    if (is_collector(name)) found.collector.push_back(range);
    if (name == "runtime.goexit") found.goexit = range;
    if (name == "runtime.systemstack") found.systemstack = range;
    if (name == "runtime.cgocallback") found.cgocallback = range;
    if (name != "runtime.asmcgocall") return;
    found.asmcgocall = range;
    found.saved_goroutine = saved_goroutine_offset(
        symbols::slice(code.module->code_at(range.start - code.bias), 0, range.end - range.start));
  });
  return found;
}

// The layout is that of Go's debug/buildinfo.
std::string version_of(const symbols::Module& module) {
  constexpr std::uint64_t flags = 15;
  constexpr std::uint64_t header_size = 32;
  constexpr std::uint8_t has_inline_text = 2;
  constexpr std::uint64_t longest = 200;
  const attach::Bytes info = module.section(".go.buildinfo");
  if ((symbols::ByteReader(info, flags).byte() & has_inline_text) == 0) return {};
  symbols::ByteReader reader(info, header_size);
  const attach::Bytes text = reader.take(std::min(reader.uleb(), longest));
  return {text.begin(), std::ranges::find(text, ' ')};
}

}  // namespace sampler::unwind::go
