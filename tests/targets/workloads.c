// Patterns of running and sleeping that skew a careless sampler's weights.
#include <fcntl.h>
#include <sys/syscall.h>

#include "target.h"

enum { millisecond = 1000000 };

KEEP void first_half(void) {
  while (now() % millisecond < millisecond / 2) SPIN(200);
}

KEEP void second_half(void) {
  while (now() % millisecond >= millisecond / 2) SPIN(200);
}

KEEP void long_burst(uint64_t scale) { SPIN(120000 * scale); }
KEEP void short_burst(uint64_t scale) { SPIN(40000 * scale); }
KEEP void nap(unsigned scale) { usleep(700 * scale); }

KEEP void in_user_code(void) { SPIN(10000); }

KEEP void in_kernel(int zeros) {
  static char buffer[1 << 16];
  if (read(zeros, buffer, sizeof buffer) != sizeof buffer) {
    puts("a read was cut short");
    fflush(stdout);
  }
}

KEEP void* spinner(void* unused) {
  for (;;) SPIN(1000000);
  return unused;
}

KEEP void* sleeper(void* unused) {
  for (;;) sleep(1000);
  return unused;
}

KEEP void* brief_worker(void* unused) {
  SPIN(2000000);
  return unused;
}

static void alternate_with_kernel(void) {
  const int zeros = open("/dev/zero", O_RDONLY);
  for (;;) {
    for (const int64_t end = now() + 300000; now() < end;) in_user_code();
    for (const int64_t end = now() + 300000; now() < end;) in_kernel(zeros);
  }
}

// What a sleep costs depends on the machine, so this reports the share of its CPU time that the bursts had.
static int time_bursts(void) {
  const int64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  int64_t in_bursts = 0;
  while (!finishing) {
    const int64_t before = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    long_burst(1);
    short_burst(1);
    in_bursts += nanoseconds(CLOCK_THREAD_CPUTIME_ID) - before;
    nap(1);
  }
  printf("%f\n", (double)in_bursts / (double)(nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start));
  return 0;
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  for (int left = count > 2 ? number_in(arguments[2]) : 0; left > 0; --left) {
    start_thread(is(mode, "spinners") ? "spinner" : "sleeper", is(mode, "spinners") ? spinner : sleeper, NULL);
  }
  ready();
  if (is(mode, "sleepers")) spinner(NULL);
  if (is(mode, "kernel")) alternate_with_kernel();
  if (is(mode, "timed")) return time_bursts();
  while (is(mode, "periodic")) {
    first_half();
    second_half();
  }
  // About 0.3 ms of work at a time, or 1.2 ms.
  while (strstr(mode, "bursts")) {
    const unsigned scale = is(mode, "long-bursts") ? 4 : 1;
    long_burst(scale);
    short_burst(scale);
    nap(scale);
  }
  while (is(mode, "churn")) pthread_join(start_thread("brief", brief_worker, NULL), NULL);
  sleeper(NULL);
}
