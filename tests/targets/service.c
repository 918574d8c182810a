// service MODE [NUMBER]: the ways in which a service's time hides from a sampler.
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static int amount;

KEEP void work(int microseconds) {
  const int64_t end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + (int64_t)microseconds * 1000;
  while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end) SPIN(20000);
}

KEEP void* take_turns(void* number) {
  for (usleep((useconds_t)(intptr_t)number * 4000);; usleep((useconds_t)amount * 4000)) work(3000);
}

KEEP void* run_errand(void* unused) {
  work(amount);
  return unused;
}

KEEP void touch(volatile char* memory, size_t size) {
  for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
}

KEEP void compute(void) { SPIN(1000000); }

static void fault(bool computes) {
  const size_t size = computes ? 2 << 20 : 64 << 20;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (ready();; madvise(memory, size, MADV_DONTNEED)) {
    touch(memory, size);
    if (computes) compute();
  }
}

// It outlives the main thread, and so has to give back that many megabytes when it exits.
static void* exit_last(void* unused) {
  const size_t size = (size_t)amount << 20;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  touch(memory, size);
  for (ready(); !finishing;) pause();
  return unused;
}

KEEP void answer(int to) {
  if (write(to, "", 1) != 1) _exit(0);
}

// Two processes that wake each other after each piece of work.
static void converse(void) {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) abort();
  const bool is_first = fork() != 0;
  close(is_first ? back[1] : there[1]);
  if (is_first) answer(there[1]);
  if (is_first) ready();
  for (char word = 0; read(is_first ? back[0] : there[0], &word, 1) == 1; answer(is_first ? there[1] : back[1])) {
    if (is_first) SPIN((uint64_t)amount);
  }
  _exit(0);
}

// That many processes, of which two are busy.
static void crowd(void) {
  for (int number = 1; number < amount; ++number) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) number <= 2 ? compute() : (void)sleep(1);
  }
  for (ready();;) pause();
}

int main(int count, char** arguments) {
  const char* mode = arguments[1];
  amount = count > 2 ? number_in(arguments[2]) : 0;
  // Its start counts too.
  if (is(mode, "brief")) work(amount - (int)(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / 1000));
  // Under emulation its start takes longer than any brief work.
  if (is(mode, "once")) work(amount);
  if (is(mode, "brief") || is(mode, "once")) return 0;
  if (is(mode, "faults") || is(mode, "mixed")) fault(is(mode, "mixed"));
  if (is(mode, "last")) {
    start_thread("last", exit_last, NULL);
    pthread_exit(NULL);
  }
  if (is(mode, "converse")) converse();
  if (is(mode, "crowd")) crowd();
  for (intptr_t number = 0; is(mode, "pool") && number < amount; ++number)
    start_thread("member", take_turns, (void*)number);  // NOLINT(performance-no-int-to-ptr)
  ready();
  while (!finishing) {
    if (is(mode, "errands")) {
      pthread_join(start_thread("errand", run_errand, NULL), NULL);
    } else if (is(mode, "spin")) {
      compute();
    } else if (is(mode, "naps")) {
      usleep(1000);
    } else {
      pause();
    }
  }
}
