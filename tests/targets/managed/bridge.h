// Gives managed programs what the other targets get from target.h.
#pragma once

#include "../target.h"

static volatile sig_atomic_t nudges;

static inline void note_nudge(int number) { nudges += number == SIGUSR1; }

static inline void ready_for_nudges(void) {
  signal(SIGUSR1, note_nudge);
  ready();
}

KEEP static void native_work(void) { SPIN(20000) }
