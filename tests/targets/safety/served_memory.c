// served_memory KIND WORK: a thread's stack lies at the start of an arena whose other pages that thread fills on
// demand. KIND is private or shared. WORK is busy, or asleep, where it fills none.
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../target.h"

enum { arena_size = 16 << 20, stack_size = 1 << 16, page = 4096 };

static int faults;
static volatile int filled;

KEEP void* serve(void* is_busy) {
  static char contents[page] __attribute__((aligned(page)));
  while (!is_busy) sleep(1000);
  for (struct uffd_msg message;;) {
    SPIN(20000);
    if (read(faults, &message, sizeof message) <= 0) continue;
    ++filled;
    struct uffdio_copy copy = {message.arg.pagefault.address / page * page, (uintptr_t)contents, page};
    ioctl(faults, UFFDIO_COPY, &copy);
  }
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const int kind = is(arguments[1], "shared") ? MAP_SHARED : MAP_PRIVATE;
  char* arena = mmap(NULL, arena_size, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
  madvise(arena, arena_size, MADV_NOHUGEPAGE);
  memset(arena, 0, stack_size);
  faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK);
  struct uffdio_register range = {{(uintptr_t)arena, arena_size}, UFFDIO_REGISTER_MODE_MISSING};
  if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) != 0 || ioctl(faults, UFFDIO_REGISTER, &range) != 0)
    return 3;

  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, arena, stack_size);
  pthread_create(&thread, &attributes, serve, is(arguments[2], "busy") ? arena : NULL);
  ready();
  while (!finishing) poll(NULL, 0, 100);
  printf("{\"filled\": %d}\n", filled);
  return 0;
}
