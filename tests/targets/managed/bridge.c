// Gives the C# programs what the other targets get from target.h.
#include "../target.h"

static volatile sig_atomic_t nudges;

static void note_nudge(int number) { nudges += number == SIGUSR1; }

void bridge_ready(void) {
  signal(SIGUSR1, note_nudge);
  ready();
}

volatile sig_atomic_t* bridge_finishing(void) { return &finishing; }

volatile sig_atomic_t* bridge_nudges(void) { return &nudges; }
