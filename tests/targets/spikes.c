// A steady loop with one piece of trouble, which SIGUSR2 sets off. It prints when that began and ended, in seconds
// since 1970. Usage: spikes burst|change|lock|fsync|loop [FILE]
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static atomic_int is_asked;
static atomic_int is_held;
static volatile unsigned long sink;
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void tell(double start) {
  printf("%.6f %.6f\n", start, now());
  fflush(stdout);
}

static void on_signal(int number) { is_asked = number; }
static int is_time(void) { return atomic_exchange(&is_asked, 0); }

KEPT static void encode(void) {
  for (int step = 0; step < 20000; ++step) sink += step;
}

KEPT static void encode_for(double seconds) {
  for (const double end = now() + seconds; now() < end;) encode();
}

KEPT static void handle(void) {
  encode_for(0.0002);
  ++sink;
}

KEPT static void rebuild_index(void) {
  const double start = now();
  encode_for(0.4);
  tell(start);
}

KEPT static void update_account(void) {
  const int will_stall = is_held;
  const double start = now();
  pthread_mutex_lock(&accounts);
  pthread_mutex_unlock(&accounts);
  if (will_stall && now() - start > 0.1) tell(start);
}

KEPT static void* auditor(void* unused) {
  for (;; usleep(20000)) {
    if (!is_time()) continue;
    is_held = 1;
    usleep(20000);
    pthread_mutex_lock(&accounts);
    usleep(400000);
    pthread_mutex_unlock(&accounts);
  }
  return unused;
}

// The slow one has far more to write, and the same stack.
KEPT static void commit_journal(int file) {
  static char page[1 << 16];
  const int is_slow = is_time();
  for (int count = 0; count < (is_slow ? 8192 : 1); ++count)
    sink += pwrite(file, page, sizeof page, (off_t)count * (off_t)sizeof page);
  const double start = now();
  fsync(file);
  if (is_slow) tell(start);
}

int main(int argc, char** argv) {
  const char* trouble = argv[1];
  const int journal = argc > 2 ? open(argv[2], O_CREAT | O_WRONLY, 0600) : -1;
  const int events = epoll_create1(0);
  struct epoll_event event;
  pthread_t thread;
  signal(SIGUSR2, on_signal);
  if (strcmp(trouble, "lock") == 0) pthread_create(&thread, NULL, auditor, NULL);
  puts("ready");
  fflush(stdout);
  for (;;) {
    handle();
    if (strcmp(trouble, "lock") == 0) {
      update_account();
    } else if (strcmp(trouble, "fsync") == 0) {
      commit_journal(journal);
    } else if (is_time()) {
      rebuild_index();
    }
    if (strcmp(trouble, "loop") == 0) {
      epoll_wait(events, &event, 1, 2);
    } else if (strcmp(trouble, "change") != 0) {
      usleep(1000);
    }
  }
}
