// What real processes do to their threads, children and address space. The first argument chooses.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "target.h"

static char** arguments;

KEEP void* spinner(void* unused) {
  for (;;) SPIN(1000000);
  return unused;
}

KEEP void* sleeper(void* unused) {
  for (;;) pause();
  return unused;
}

KEEP void wait_in_vfork(void) {
  start_thread("spinner", spinner, NULL);
  ready();
  for (;;) {
    // NOLINTNEXTLINE(bugprone-unsafe-functions): it is what is tested
    if (vfork() == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      sleep(10);
      _exit(0);
    }
  }
}

// Each child exits with a status of its own, which must reach this parent and no one else.
KEEP void fork_children(int most, int longest_ms) {
  int forks = 0;
  int wrong = 0;
  for (; forks < most && !finishing; ++forks) {
    const pid_t child = fork();
    if (child == 0) {
      for (const int64_t end = now() + forks % (longest_ms + 1) * 1000000; now() < end;) SPIN(1000);
      _exit(forks % 200);
    }
    int status = 0;
    wrong += waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != forks % 200;
  }

  printf("{\"forks\": %d, \"wrong\": %d}\n", forks, wrong);
  exit(0);
}

KEEP void* before_exec(void* unused) {
  while (!finishing) SPIN(100000);
  execv(arguments[2], arguments + 2);
  return unused;
}

KEEP void* exec_soon(void* unused) {
  SPIN(20000000);
  execv(arguments[2], arguments + 2);
  return unused;
}

static void run_plugin(const char* path, int microseconds) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) abort();
  ((void (*)(int))dlsym(library, "work"))(microseconds);
  dlclose(library);
}

// The two libraries take turns at one address.
KEEP void call_first(int microseconds) { run_plugin(arguments[2], microseconds); }
KEEP void call_second(int microseconds) { run_plugin(arguments[3], microseconds); }

static int copy_to_memfd(const char* path) {
  const int memory = memfd_create("program", 0);
  const int file = open(path, O_RDONLY);
  while (sendfile(memory, file, NULL, 1 << 20) > 0) continue;
  return memory;
}

// Alone on its page, so that its file offset is neither that of a segment nor zero.
KEEP __attribute__((aligned(4096))) void travelling(void) {
  for (;;) SPIN(1000000);
}

KEEP void call_copy(int moves) {
  Dl_info program;
  dladdr((void*)travelling, &program);
  // The linker that the tests use puts code at the same offset in the file as in memory.
  const off_t offset = (char*)travelling - (char*)program.dli_fbase;
  void* page = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), offset);
  if (moves) page = mremap(page, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, (void*)0x12345000);
  ready();
  ((void (*)(void))page)();
}

static void start_sleepers(int count) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  for (pthread_t thread; count > 0; --count) {
    if (pthread_create(&thread, &attributes, sleeper, NULL) != 0) abort();
  }
}

int main(int count, char** given) {
  arguments = given;
  const char* mode = count > 1 ? arguments[1] : "";
  if (is(mode, "vfork")) wait_in_vfork();
  if (is(mode, "memfd")) fexecve(copy_to_memfd(arguments[2]), arguments + 2, environ);
  if (is(mode, "mapped-again") || is(mode, "moved")) call_copy(is(mode, "moved"));
  if (is(mode, "threads")) start_sleepers(number_in(arguments[2]));
  const int touched = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  if (is(mode, "large") && mmap(NULL, 2UL << 30, PROT_READ | PROT_WRITE, touched, -1, 0) == MAP_FAILED) abort();
  if (is(mode, "private")) prctl(PR_SET_DUMPABLE, 0);
  if (is(mode, "main-exits")) start_thread("spinner", spinner, NULL);
  void* plugin = is(mode, "plugin") ? dlopen(arguments[2], RTLD_NOW) : NULL;
  ready();

  if (plugin != NULL) ((void (*)(int))dlsym(plugin, "work"))(INT32_MAX);
  if (is(mode, "large")) fork_children(INT32_MAX, 0);
  if (is(mode, "children")) fork_children(1000, 5);
  if (is(mode, "exec")) before_exec(NULL);
  if (is(mode, "busy-exec")) start_thread("second", exec_soon, NULL);
  if (is(mode, "thread-exec")) pthread_join(start_thread("second", before_exec, NULL), NULL);
  while (is(mode, "plugins")) {
    call_first(number_in(arguments[4]));
    call_second(number_in(arguments[4]));
  }
  while (is(mode, "main-exits") && !finishing) usleep(1000);
  if (is(mode, "main-exits")) pthread_exit(NULL);
  spinner(NULL);
}
