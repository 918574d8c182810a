// sandbox ACTION WORK: waits in ways that a stop turns into `restart_syscall`, under a filter that answers that
// call with ACTION: kill, errno or allow. `notify` allows it, and has a supervisor for another call. WORK is busy,
// asleep, late or second. The last two are busy, and install the filter on SIGUSR1: `second` in a thread that never
// waits after that, while the main one has a harmless filter.
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "../target.h"

static volatile sig_atomic_t is_told;
static int failed;

static void note_told(int number) { is_told = number; }

static void install_filter(const char* action) {
  const unsigned result = is(action, "kill")    ? SECCOMP_RET_KILL_PROCESS
                          : is(action, "errno") ? SECCOMP_RET_ERRNO | EPERM
                          : is(action, "allow") ? SECCOMP_RET_ALLOW
                                                : SECCOMP_RET_USER_NOTIF;
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, is(action, "notify") ? SYS_mknodat : SYS_restart_syscall, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, result),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    abort();
}

KEEP void work(void) { SPIN(5000); }

KEEP void nap(void) {
  const struct timespec moment = {0, 20000};
  int word = 0;
  failed += nanosleep(&moment, NULL) != 0 && errno != EINTR;
  failed += syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &moment) != 0 && errno != ETIMEDOUT && errno != EINTR;
}

// Its walk needs the frame pointer, which only a stop can give.
KEEP void sleep_in_variable_frame(int size) {
  volatile char room[size];
  room[0] = 0;
  failed += poll(NULL, 0, 1000000) < 0 && errno != EINTR;
}

KEEP void* work_once_told(void* action) {
  while (!is_told) usleep(1000);
  install_filter(action);
  for (;;) work();
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  signal(SIGUSR1, note_told);
  prctl(PR_SET_TIMERSLACK, 1);
  const bool is_late = is(arguments[2], "late");
  const bool has_second = is(arguments[2], "second");
  if (has_second) start_thread("second", work_once_told, arguments[1]);
  if (!is_late) install_filter(has_second ? "allow" : arguments[1]);
  ready();
  while (!finishing) {
    if (is_late && is_told) {
      install_filter(arguments[1]);
      is_told = 0;
    }
    if (is(arguments[2], "asleep")) sleep_in_variable_frame(count * 100);
    work();
    nap();
  }
  printf("{\"failed\": %d}\n", failed);
  return 0;
}
