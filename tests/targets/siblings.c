// Waits for two children, each of which spins in a function of its own.
#include "target.h"

KEEP void spin_elder(void) {
  for (;;) SPIN(100000);
}

KEEP void spin_younger(void) {
  for (;;) SPIN(200000);
}

static void start_child(void (*work)(void)) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  work();
}

int main(void) {
  start_child(spin_elder);
  start_child(spin_younger);
  ready();
  while (!finishing) pause();
  return 0;
}
