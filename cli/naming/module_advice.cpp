#include "cli/naming/module_advice.h"

#include <fmt/core.h>

#include <array>

#include "cli/log.h"

namespace sampler::cli {
namespace {

// The target chose this text, and the user will paste it into a shell.
std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

// Those that Microsoft's symbol server has names for. A single-file program holds the runtime itself.
bool is_part_of_dotnet(symbols::ModuleNames& module) {
  constexpr std::array starts = {"libcoreclr", "libclrjit.",  "libclrgc",
                                 "libSystem.", "libhostfxr.", "libhostpolicy."};
  const std::string_view name = module.file_name();
  return name == "dotnet" || module.tables().exported("DotNetRuntimeInfo") ||
         std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool is_in_system_folder(const std::string& path) {
  return (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) || path.starts_with("/lib");
}

}  // namespace

std::string advice_for(symbols::ModuleNames& module) {
  const std::string& path = module.path();
  if (module.id() == symbols::anonymous_code) return advice_for_anonymous_code;
  if (module.holds_managed_code()) return "its own tables do not name this precompiled code";
  if (module.is_for_windows()) {
    return module.is_readable() ? "put its PDB beside it, in a --debug-dir folder or on _NT_SYMBOL_PATH; with "
                                  "MinGW, build it with -g"
                                : "it is not on this machine; pass a copy to `sampler symbolize --debug-dir`";
  }
  if (!module.is_readable()) return "it is not a 64-bit ELF file, or could not be opened; try as root";
  if (module.is_written_over())
    return "it was written over during the recording; replace it with `mv` or `install` instead";
  if (path == "[vdso]") return "the kernel gives no names for the inner functions of its vdso";
  if (module.detail() == symbols::ModuleNames::Detail::lines && module.missing_build_id().empty())
    return "neither its symbols nor its debug information cover this code";
  if (is_part_of_dotnet(module)) {
    return fmt::format(
        "this is .NET's own code; for Microsoft's builds, `dotnet-symbol --symbols -o DIR {}` fetches its names, "
        "for --debug-dir DIR",
        quoted_for_shell(path));
  }
  if (module.build_id().empty())
    return "build it with -g -Wl,--build-id, and keep a copy from before it is stripped";
  if (is_in_system_folder(path)) {
    return fmt::format(
        "use --debuginfod, or install its debug symbols; on Debian or Ubuntu, `find-dbgsym-packages {}` from "
        "debian-goodies names their package",
        quoted_for_shell(path));
  }
  return fmt::format("pass --debug-dir with the folder of its debug file or unstripped copy (build id {})",
                     module.build_id());
}

std::vector<std::string> warnings_about(symbols::ModuleNames& module) {
  constexpr std::size_t most_shown = 3;
  std::vector<std::string> warnings = module.problems();
  if (const std::size_t count = warnings.size(); count > most_shown && !log::shows(log::Level::detail)) {
    warnings.resize(most_shown);
    warnings.push_back(fmt::format("{} more like these; --verbose shows them", count - most_shown));
  }
  for (std::string& warning : warnings) warning = fmt::format("{}: {}", module.file_name(), warning);
  return warnings;
}

}  // namespace sampler::cli
