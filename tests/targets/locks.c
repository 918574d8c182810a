// Two threads in a deadlock, three in the same sleep, one reading a pipe, and the main thread busy.
#include "target.h"

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

KEEP void* take_both(void* first) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0]);
  return NULL;
}

// The size of its frame is not fixed, so only rbp leads to its caller.
KEEP void sleep_in_variable_frame(int size) {
  char variable[size];
  __asm__ volatile("" : : "r"(variable) : "memory");
  sleep(1000);
}

KEEP void* idler(void* unused) {
  sleep_in_variable_frame(100);
  return unused;
}

KEEP void* reader(void* unused) {
  int ends[2];
  char byte;
  if (pipe(ends) != 0 || read(ends[0], &byte, 1) != 1) abort();
  return unused;
}

KEEP void busy(void) {
  for (;;) SPIN(1000000);
}

int main(void) {
  pthread_barrier_init(&both_hold_one, NULL, 2);
  start_thread("left", take_both, &locks[0]);
  start_thread("right", take_both, &locks[1]);
  for (int left = 3; left > 0; --left) start_thread("idler", idler, NULL);
  start_thread("a) R \x1b[2J;\n\xff", reader, NULL);
  ready();
  busy();
}
