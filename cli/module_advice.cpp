#include "cli/module_advice.h"

#include <fmt/core.h>

#include "cli/log.h"
#include "symbols/module_set.h"

namespace sampler::cli {
namespace {

// The target chose this text, and the user will paste it into a shell.
std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string advice_for(symbols::Module& module) {
  const std::string& path = module.path();
  if (module.id() == symbols::anonymous_code)
    return "this code was generated at run time, and is in no file; have its runtime write a perf map or a jitdump";
  if (module.holds_managed_code()) return "its own tables do not name this precompiled code";
  if (module.is_runtime && module.file_name().find("mono") == std::string_view::npos) {
    return fmt::format(
        "this is the runtime's own code; `dotnet-symbol --symbols -o DIR {}` fetches its names, for --debug-dir "
        "DIR",
        quoted_for_shell(path));
  }
  if (module.is_for_windows()) {
    return module.is_readable() ? "put its PDB beside it, in a --debug-dir folder or on _NT_SYMBOL_PATH; with "
                                  "MinGW, build it with -g"
                                : "it is not on this machine; pass a copy to `sampler symbolize --debug-dir`";
  }
  if (!module.is_readable()) return "it could not be read as an ELF file; if it is one, run `sudo sampler ...`";
  if (path == "[vdso]") return "the kernel gives no names for the inner functions of its vdso";
  if (module.detail() == symbols::Module::Detail::lines)
    return "neither its symbols nor its debug information cover this code";
  if ((path.starts_with("/usr/") && !path.starts_with("/usr/local/")) || path.starts_with("/lib")) {
    return fmt::format("pass --debuginfod, or run `sudo apt install $(find-dbgsym-packages {})`",
                       quoted_for_shell(path));
  }
  if (module.build_id().empty())
    return "build it with -g -Wl,--build-id, and keep a copy from before it is stripped";
  return fmt::format("pass --debug-dir with the folder of its debug file or unstripped copy (build id {})",
                     module.build_id());
}

void warn_of_problems(symbols::Module& module) {
  constexpr std::size_t most_shown = 3;
  const std::vector<std::string> problems = module.problems();
  for (std::size_t index = 0; index < problems.size(); ++index) {
    if (index == most_shown && !log::shows(log::Level::detail)) {
      return log::warning(
          fmt::format("{}: {} more like these; --verbose shows them", module.file_name(), problems.size() - index));
    }
    log::warning(fmt::format("{}: {}", module.file_name(), problems[index]));
  }
}

}  // namespace sampler::cli
