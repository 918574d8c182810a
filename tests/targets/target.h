// What the profiled programs share. Each prints "ready" once it is in the state under test, and those that have
// something to report do so after SIGUSR2. They are built with -D_GNU_SOURCE.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls, used))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls"), used))
#endif

#ifdef __aarch64__
#define SQUARE "mul %0, %0, %0\n\t"
#define FAULT "udf #0"
#else
#define SQUARE "imul %0, %0\n\t"
#define FAULT "ud2"
#endif

// A macro, so that the time is the calling function's own. Each round waits for the last, whatever the alignment.
#define SPIN(rounds)                                                   \
  for (uint64_t round_ = 0, value_ = 3; round_ < (rounds); ++round_) { \
    __asm__ volatile(SQUARE SQUARE : "+r"(value_));                    \
  }

static volatile sig_atomic_t finishing;

static inline void note_finish(int number) { finishing = number; }

static inline void ready(void) {
  signal(SIGUSR2, note_finish);
  // Where Yama is on, only an ancestor could attach otherwise.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
}

static inline int64_t nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t now(void) { return nanoseconds(CLOCK_MONOTONIC); }

static inline bool is(const char* mode, const char* name) { return strcmp(mode, name) == 0; }

static inline int number_in(const char* text) { return (int)strtol(text, NULL, 10); }

static inline pthread_t start_thread(const char* name, void* (*body)(void*), void* argument) {
  // SIGUSR2 is for the main thread.
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, argument) != 0) abort();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_setname_np(thread, name);
  return thread;
}
