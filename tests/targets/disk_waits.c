// Takes turns at a write that waits for the disk and at a sleep, through one wrapper and at one depth of the stack.
// It prints for how many milliseconds it slept. Usage: disk_waits FILE
#include <fcntl.h>
#include <sys/syscall.h>

#include "target.h"

static char data[8 << 20];

KEEP void store(int file) { syscall(SYS_pwrite64, file, data, sizeof data, 0); }

KEEP void nap(void) {
  static const struct timespec length = {0, 100000000};
  syscall(SYS_nanosleep, &length, NULL);
}

int main(int count, char** arguments) {
  const int file = open(arguments[count - 1], O_CREAT | O_WRONLY | O_SYNC, 0600);
  if (file < 0) return 1;
  int64_t slept = 0;
  for (int round = 0; round < 10; ++round) {
    store(file);
    slept -= now();
    nap();
    slept += now();
  }
  printf("%f\n", (double)slept / 1e6);
}
