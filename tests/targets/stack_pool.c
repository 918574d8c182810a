// 300 sleeping threads, and a busy one, have their stacks at the start of one large heap that lies on a guard page.
// The busy one and one sleeper are 1 MB deep.
#include <sys/mman.h>

#include "target.h"

enum { sleepers = 300, small_stack = 1 << 16, large_stack = 2 << 20, heap_size = 64 << 20, guard = 1 << 16 };

static pthread_barrier_t started;

KEEP void sleep_here(void) {
  for (;;) sleep(1000);
}

KEEP void spin_here(void) {
  for (;;) SPIN(100000);
}

KEEP void descend(int depth, void (*leaf)(void)) {
  volatile char room[1 << 16];
  room[0] = 0;
  if (depth > 0) descend(depth - 1, leaf);
  pthread_barrier_wait(&started);
  leaf();
}

KEEP void* shallow(void* unused) {
  pthread_barrier_wait(&started);
  sleep_here();
  return unused;
}

KEEP void* deep(void* is_busy) {
  descend(15, is_busy ? spin_here : sleep_here);
  return NULL;
}

int main(void) {
  char* heap = mmap(NULL, heap_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(heap, 1, heap_size);
  mprotect(heap, guard, PROT_NONE);
  heap += guard;
  pthread_barrier_init(&started, NULL, sleepers + 3);
  for (int index = 0; index < sleepers + 2; ++index) {
    const size_t size = index < 2 ? large_stack : small_stack;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, heap, size);
    if (pthread_create(&thread, &attributes, index < 2 ? deep : shallow, index == 0 ? heap : NULL) != 0) return 2;
    heap += size;
  }
  pthread_barrier_wait(&started);
  ready();
  sleep_here();
}
