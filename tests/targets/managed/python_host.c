// What programs that embed Python do, for hosts.py. These declarations are the same in every version.
#include "../target.h"

void* PyEval_SaveThread(void);
void PyEval_RestoreThread(void* state);
void* PyObject_CallObject(void* callable, void* arguments);

void host_ready(void) { ready(); }

int has_signal(void) { return finishing; }

void wait_for_signal(void) {
  while (!finishing) usleep(1000);
}

KEEP static void* native_loop(void* unused) {
  for (;;) SPIN(1000000)
  return unused;
}

void start_native_thread(void) { start_thread("native", native_loop, NULL); }

// The interpreter is not told.
int fork_in_c(void) {
  const pid_t child = fork();
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return child;
}

static void* lent_state;

KEEP static void* borrow(void* callable) {
  PyEval_RestoreThread(lent_state);
  PyObject_CallObject(callable, NULL);
  abort();
}

// The new thread has no state of its own.
KEEP void call_in_new_thread(void* callable) {
  lent_state = PyEval_SaveThread();
  pthread_join(start_thread("borrower", borrow, callable), NULL);
}
