// One busy thread in a process that is large in one way: growth WAY SIZE [LIBRARY].
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "../targets/target.h"

typedef void (*Work)(int);

static Work works[100000];

static inline __attribute__((always_inline)) void await_work(void) { pause(); }

KEEP void* sleeper(void* unused) {
  while (!finishing) await_work();
  return unused;
}

KEEP void descend(int levels) {
  volatile char locals[96];
  locals[0] = 0;
  if (levels > 0) descend(levels - 1 + locals[0]);
  SPIN(levels > 0 ? 0U : 1000000U);
}

// Each bit of `path` picks one of two calls.
KEEP void branch(int path) {
  if (path <= 1) {
    SPIN(10000);
  } else if (path % 2 == 0) {
    branch(path / 2);
    __asm__ volatile("nop");
  } else {
    branch(path / 2);
  }
}

static Work load_copy(const char* library) {
  const int copy = memfd_create("library", 0);
  const int original = open(library, O_RDONLY);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  if (sendfile(copy, original, NULL, 1 << 24) <= 0) abort();
  close(original);
  return (Work)dlsym(dlopen(path, RTLD_NOW), "work");
}

static void generate(int count) {
  // mov $20000, %ecx; 1: dec %ecx; jnz 1b; ret
  static const char function[16] = "\xb9\x20\x4e\x00\x00\xff\xc9\x75\xfc\xc3";
  char* code =
      mmap(NULL, sizeof function * count, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  for (int index = 0; index < count; ++index, code += sizeof function) {
    works[index] = (Work)memcpy(code, function, sizeof function);
    fprintf(map, "%p a method%d\n", (void*)code, index);
  }
  fclose(map);
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const char* way = arguments[1];
  const int size = number_in(arguments[2]);
  for (int index = 0; index < size; ++index) {
    if (is(way, "threads")) start_thread("sleeper", sleeper, NULL);
    if (is(way, "modules")) works[index] = load_copy(arguments[3]);
  }
  if (is(way, "methods")) generate(size);
  ready();
  for (int turn = 0; !finishing; turn = (turn + 1) % size) {
    if (works[0] != NULL) {
      works[turn](1);
    } else if (is(way, "stacks")) {
      branch((1 << 14) + turn);
    } else {
      descend(is(way, "depth") ? size : 20);
    }
  }
  return 0;
}
