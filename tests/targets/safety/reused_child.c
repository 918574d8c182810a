// The first process of a pid namespace. Its child `family` has a child that exits on SIGUSR1. A stranger then gets
// that id, and starts a busy process of its own.
#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../target.h"

enum { member_id = 3 };

KEEP void work_of_family(void) {
  for (;;) SPIN(100000);
}

KEEP void work_of_stranger(void) {
  for (;;) SPIN(100000);
}

static void be_family(void) {
  signal(SIGCHLD, SIG_IGN);
  if (fork() != 0) work_of_family();
  ready();
  for (;;) pause();
}

int main(void) {
  sigset_t told;
  sigemptyset(&told);
  sigaddset(&told, SIGUSR1);
  sigprocmask(SIG_BLOCK, &told, NULL);
  if (fork() == 0) be_family();

  sigwait(&told, &(int){0});
  kill(member_id, SIGKILL);
  pid_t wanted = member_id;
  struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
  long stranger = -1;
  while (stranger < 0) stranger = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (stranger == 0 && fork() == 0) {
    puts("reused");
    fflush(stdout);
    work_of_stranger();
  }
  for (;;) pause();
}
