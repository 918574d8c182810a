// One busy thread that measures how much of its time it loses: the sum of all jumps in a clock that it reads
// without pause. SIGUSR1 starts the measurement afresh, and SIGUSR2 prints the lost share and exits.
#include "../targets/target.h"

enum { shortest_loss_ns = 1000, depth = 20 };

static volatile sig_atomic_t restarting;

static void note_restart(int number) { restarting = number; }

KEEP double measure(void) {
  int64_t start = now();
  int64_t last = start;
  int64_t lost = 0;
  while (!finishing) {
    const int64_t time = now();
    if (time - last > shortest_loss_ns) lost += time - last;
    last = time;
    if (restarting) {
      restarting = 0;
      start = time;
      lost = 0;
    }
  }
  return (double)lost / (double)(last - start);
}

// About 8 KB of stack in all, as a real program has.
KEEP double descend(int levels) {
  volatile char locals[384];
  locals[0] = 0;
  return (levels > 0 ? descend(levels - 1) : measure()) + locals[0];
}

int main(void) {
  signal(SIGUSR1, note_restart);
  ready();
  printf("%f\n", descend(depth));
  return 0;
}
