// Writes far more than a pipe holds, again and again, and counts the writes that came back short.
#include "../target.h"

static int ends[2];

KEEP void* reader(void* unused) {
  static char buffer[1 << 16];
  while (read(ends[0], buffer, sizeof buffer) > 0) continue;
  return unused;
}

int main(void) {
  static char buffer[16 << 20];
  if (pipe(ends) != 0) return 1;
  start_thread("reader", reader, NULL);
  ready();
  int cut = 0;
  while (!finishing) cut += write(ends[1], buffer, sizeof buffer) != sizeof buffer && !finishing;
  printf("{\"cut\": %d}\n", cut);
  return 0;
}
