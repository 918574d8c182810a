#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include "symbols/demangle.h"
#include "symbols/module_set.h"

namespace sampler::symbols {
namespace {

std::string place_name(Module& module, std::uint64_t address) {
  if (module.id() == anonymous_code) return "[anonymous code]";
  // The start of the function, so that one function stays one frame.
  const auto function = module.unwind_range(address);
  return fmt::format("{}+{:#x}", module.file_name(), function ? function->start : address);
}

// Go's names hold dots and need no demangling; only its assembly functions carry a suffix.
std::string name_of_symbol(const Module& module, std::string_view name) {
  const bool is_go_name = module.is_go() && !name.starts_with("_Z") && !name.ends_with(".abi0");
  return is_go_name ? std::string(name) : display_name(name);
}

}  // namespace

Naming name_address(Module& module, std::uint64_t address) {
  Naming naming = {module.source_frames(address), true};
  if (naming.frames.empty()) naming.frames.emplace_back();
  SourceFrame& outer = naming.frames.back();
  // The symbol table has the name that callers use: `malloc`, where debug information has `__GI___libc_malloc`.
  if (const auto symbol = module.symbol(address)) {
    outer.system_name = symbol->name;
    outer.name = name_of_symbol(module, symbol->name);
  }
  if (outer.name.empty()) {
    outer.name = place_name(module, address);
    naming.is_named = false;
  }
  return naming;
}

Naming place_address(Module& module, std::uint64_t address) {
  return {{SourceFrame{place_name(module, address)}}, false};
}

}  // namespace sampler::symbols
