// Calls `leaf` through a copy of a function in anonymous memory, of which a perf map tells. It suits any CPU.
#include <sys/mman.h>

#include "target.h"

extern const char __start_relay[];
extern const char __stop_relay[];

KEEP __attribute__((section("relay"))) void relay_call(void (*callee)(void)) { callee(); }

KEEP void leaf(void) {
  ready();
  for (;;) SPIN(1000000);
}

int main(void) {
  const size_t size = __stop_relay - __start_relay;
  char* code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, __start_relay, size);
  __builtin___clear_cache(code, code + size);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  if (map == NULL) return 1;
  fprintf(map, "%p %zx generated\n", (void*)code, size);
  fclose(map);
  ((void (*)(void (*)(void)))code)(leaf);
  return 1;
}
