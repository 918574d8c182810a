// The floor for any ptrace sampler: each millisecond, stop one thread, copy its registers and 8 KB of its stack,
// and let it go. Arguments: the thread and the seconds to run. Prints the number of stops.
#include "../targets/target.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { period_ns = 1000000 };

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const pid_t thread = number_in(arguments[1]);
  prctl(PR_SET_TIMERSLACK, 1);
  if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0) return 3;

  static char stack[8 << 10];
  int stops = 0;
  const int64_t end = now() + (int64_t)(strtod(arguments[2], NULL) * 1e9);
  for (int64_t due = now(); due < end; due += (now() - due) / period_ns * period_ns + period_ns, ++stops) {
    const struct timespec wake = {due / 1000000000, due % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
    int status = 0;
    struct user_regs_struct registers;
    if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 || waitpid(thread, &status, __WALL) != thread) return 3;
    ptrace(PTRACE_GETREGS, thread, NULL, &registers);
    const struct iovec into = {stack, sizeof stack};
    const struct iovec from = {(void*)registers.rsp, sizeof stack};
    process_vm_readv(thread, &into, 1, &from, 1, 0);
    ptrace(PTRACE_CONT, thread, NULL, (long)(status >> 16 != 0 ? 0 : WSTOPSIG(status)));
  }
  printf("%d\n", stops);
  return 0;
}
