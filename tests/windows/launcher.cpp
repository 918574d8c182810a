// launcher wait|die PROGRAM starts `PROGRAM echo ran` as `sampler run` does, and prints "<waited>" a second later.
// It then waits for the program, or ends as if it were killed.
#include <cstdio>

#include "attach/command.h"
#include "attach/windows/process/resume_keeper.h"

int wmain(int count, wchar_t** wide_arguments) {
  using namespace sampler::attach;
  std::vector<std::string> arguments;
  for (const wchar_t* wide : std::span(wide_arguments, count)) arguments.push_back(narrow(wide));
  if (serve_as_keeper(arguments)) return 0;
  if (count != 3 || !start_keeper()) return 2;
  Command command({arguments[2], "echo", "ran"});
  ::Sleep(1000);
  std::fputs("<waited>", stdout);
  std::fflush(stdout);
  if (arguments[1] == "die") ::TerminateProcess(::GetCurrentProcess(), 9);
  return command.wait();
}
