#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include "symbols/demangle.h"
#include "symbols/shared_code.h"

namespace sampler::symbols {
namespace {

constexpr std::size_t longest_shown_name = 16U << 10;

std::string place_name(Module& module, std::uint64_t address) {
  if (module.id() == anonymous_code) return anonymous_name;
  // The start of the function, so that one function stays one frame.
  const auto function = module.unwind_range(address);
  return fmt::format("{}+{:#x}", module.file_name(), function ? function->start : address);
}

// Go's names hold dots and need no demangling; only its assembly functions carry a suffix.
std::string name_of_symbol(const Module& module, std::string_view name) {
  const bool is_go_name = module.is_go() && !name.starts_with("_Z") && !name.ends_with(".abi0");
  return is_go_name ? std::string(name) : display_name(name);
}

Naming complete(ModuleNames& module, std::uint64_t address, std::vector<SourceFrame> frames) {
  Naming naming = module.name_managed(address).value_or(Naming{std::move(frames), true, {module.kind()}});
  if (naming.frames.empty()) naming.frames.emplace_back();
  SourceFrame& outer = naming.frames.back();
  // The symbol table has the name that callers use: `malloc`, where debug information has `__GI___libc_malloc`.
  if (const auto symbol = module.tables().symbol(address)) {
    outer.system_name = symbol->name.substr(0, longest_shown_name);
    outer.name = name_of_symbol(module.tables(), outer.system_name);
  }
  // Its lines and inlined calls may be those of any of them.
  if (const auto shared = shared_name(module, address))
    return {{{*shared, outer.system_name}}, true, naming.origin};
  if (outer.name.empty()) {
    outer.name = place_name(module.tables(), address);
    naming.is_named = false;
  }
  return naming;
}

}  // namespace

std::vector<Naming> name_addresses(ModuleNames& module, std::span<const std::uint64_t> addresses) {
  std::vector<std::vector<SourceFrame>> frames = module.source_frames(addresses);
  std::vector<Naming> namings;
  namings.reserve(addresses.size());
  for (std::size_t index = 0; index < addresses.size(); ++index)
    namings.push_back(complete(module, addresses[index], std::move(frames[index])));
  // Only now, as it may have happened meanwhile.
  if (!module.is_written_over()) return namings;
  for (std::size_t index = 0; index < addresses.size(); ++index)
    namings[index] = {{{fmt::format("{}+{:#x}", module.file_name(), addresses[index])}}, false, {module.kind()}};
  return namings;
}

Naming place_address(ModuleNames& module, std::uint64_t address) {
  if (module.path() == "[vdso]" || module.tables().is_stub(address) || module.holds_managed_code())
    return complete(module, address, {});
  return {{SourceFrame{place_name(module.tables(), address)}}, false, {module.kind()}};
}

}  // namespace sampler::symbols
