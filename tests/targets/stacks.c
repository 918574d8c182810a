// Spins in `leaf`, under a kind of stack that the first argument chooses.
#include <sys/mman.h>
#include <ucontext.h>

#include "target.h"

enum { side_stack_size = 256 << 10 };

KEEP void leaf(void) {
  ready();
  for (;;) SPIN(1000000);
}

KEEP void inner_handler(int number) {
  (void)number;
  leaf();
}

KEEP void outer_handler(int number) {
  (void)number;
  raise(SIGUSR1);
}

// Its very first instruction faults, so a walk that steps back from the interrupted pc lands in another function.
__asm__(
    ".text\n.globl interrupted\n.type interrupted, "
    "@function\ninterrupted:\n.cfi_startproc\n" FAULT "\n.cfi_endproc\n.size interrupted, .-interrupted");
void interrupted(void);

KEEP void* take_signal(void* side_stack) {
  const stack_t stack = {.ss_sp = side_stack, .ss_size = side_stack_size};
  if (side_stack != NULL) sigaltstack(&stack, NULL);
  interrupted();
  return NULL;
}

static void handle(int number, void (*handler)(int)) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  sigaction(number, &action, NULL);
}

// Both stacks are cut from one mapping, with a guard between them, so that their order is certain.
static void take_signal_on_side_stack(int is_above) {
  const size_t step = side_stack_size + 4096;
  char* low = mmap(NULL, 2 * step, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(low + side_stack_size, 4096, PROT_NONE);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, is_above ? low : low + step, side_stack_size);
  pthread_t thread;
  pthread_create(&thread, &attributes, take_signal, is_above ? low + step : low);
  pthread_join(thread, NULL);
}

KEEP void read_clock(void) {
  ready();
  for (struct timespec time;;) clock_gettime(CLOCK_MONOTONIC, &time);
}

KEEP void call_library(void) {
  ready();
  for (volatile long value = 0;;) value = labs(value);
}

KEEP void recurse(int depth) { depth > 1 ? recurse(depth - 1) : leaf(); }

KEEP void* large_frames(void* count) {
  volatile char room[1 << 20];
  room[0] = 1;
  --*(int*)count > 0 ? (void)large_frames(count) : leaf();
  return room[0] ? NULL : count;
}

static void run_large_frames(int count) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 20);
  pthread_t thread;
  pthread_create(&thread, &attributes, large_frames, &count);
  pthread_join(thread, NULL);
}

KEEP void realigned(int size) {
  _Alignas(256) char aligned[256];
  char variable[size];
  __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
  leaf();
}

KEEP __attribute__((noreturn)) void never_returns(void) {
  leaf();
  __builtin_unreachable();
}

KEEP void ends_with_call(void) { never_returns(); }
KEEP void follows_it(void) { puts("not called"); }

KEEP void fiber_body(void) { leaf(); }

// The junk is real return addresses, which tempt a walk that searches the stack.
KEEP void run_fiber(void) {
  void** stack = (void**)malloc(side_stack_size / 4);
  for (size_t slot = 0; slot < side_stack_size / 4 / sizeof *stack; ++slot)
    stack[slot] = __builtin_return_address(0);
  static ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = (void*)stack, .ss_size = side_stack_size / 8};
  makecontext(&fiber, fiber_body, 0);
  setcontext(&fiber);
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  const int number = count > 2 ? number_in(arguments[2]) : 1;
  handle(SIGUSR1, inner_handler);
  handle(SIGILL, strstr(mode, "nested") ? outer_handler : inner_handler);
  if (is(mode, "handler") || is(mode, "nested")) take_signal(NULL);
  if (strstr(mode, "side-")) take_signal_on_side_stack(strstr(mode, "above") != NULL);
  if (is(mode, "vdso")) read_clock();
  if (is(mode, "plt")) call_library();
  if (is(mode, "recursion")) recurse(number);
  if (is(mode, "large-frames")) run_large_frames(number);
  if (is(mode, "realigned")) realigned(number);
  if (is(mode, "noreturn")) ends_with_call();
  if (is(mode, "fiber")) run_fiber();
  return 1;
}
