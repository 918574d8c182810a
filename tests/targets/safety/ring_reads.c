// Has a worker of io_uring read random bytes, again and again, and counts the reads that came back short.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../target.h"

enum { size = 4 << 20 };

static char data[size];

static void* map_part(int ring, off_t part) {
  void* mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
  if (mapped == MAP_FAILED) abort();
  return mapped;
}

int main(int count, char** arguments) {
  struct io_uring_params layout = {0};
  const int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
  if (ring < 0 || (count > 1 && is(arguments[1], "probe"))) return ring < 0;
  char* queues = map_part(ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* request = map_part(ring, IORING_OFF_SQES);
  volatile unsigned* submitted = (unsigned*)(queues + layout.sq_off.tail);
  volatile unsigned* taken = (unsigned*)(queues + layout.cq_off.head);
  const volatile unsigned* completed = (unsigned*)(queues + layout.cq_off.tail);
  const volatile struct io_uring_cqe* results = (struct io_uring_cqe*)(queues + layout.cq_off.cqes);
  *request = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                   .flags = IOSQE_ASYNC,
                                   .fd = open("/dev/urandom", O_RDONLY),
                                   .addr = (uintptr_t)data,
                                   .len = size};
  ready();
  int cut = 0;
  while (!finishing) {
    ++*submitted;
    syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0);
    while (*completed == *taken) usleep(1000);
    cut += results[*taken % layout.cq_entries].res != size;
    ++*taken;
  }
  printf("{\"cut\": %d}\n", cut);
  return 0;
}
