#include <malloc.h>

#include "cli/flags/command_line.h"
#include "symbols/helper_process.h"

int main(int count, char** arguments) {
  // Copies of stacks come and go by the megabyte, and their pages would be given back and faulted in each time.
  ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  // Small blocks that are set aside would be merged in long runs, each time that such a copy is made.
  ::mallopt(M_MXFAST, 0);
  sampler::symbols::serve_if_helper(count, arguments);
  return sampler::cli::run_command_line(count, arguments);
}
