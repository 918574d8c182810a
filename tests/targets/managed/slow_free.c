// Preloaded into a JVM, this draws out the time in which a collection has freed only a part of a compiled method.
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void free_of_libc(void* block) __asm__("__libc_free");

void free(void* block) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (block == NULL) return;
  free_of_libc(block);
  char thread[16] = "";
  prctl(PR_GET_NAME, thread);
  if (strcmp(thread, "VM Thread") == 0) usleep(100);
}
