#include <vector>

#include "attach/windows/process/resume_keeper.h"
#include "cli/flags/command_line.h"

// MinGW would take a pattern such as `.*` for the names of files.
int _dowildcard = 0;

int wmain(int count, wchar_t** wide_arguments) {
  ::SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  std::vector<std::string> arguments;
  std::vector<const char*> pointers;
  arguments.reserve(count);
  for (const wchar_t* wide : std::span(wide_arguments, count))
    pointers.push_back(arguments.emplace_back(sampler::attach::narrow(wide)).c_str());
  return sampler::attach::serve_as_keeper(arguments) ? 0 : sampler::cli::run_command_line(count, pointers.data());
}
