// Spins in `leaf` on a fiber, which is started in the way that the argument chooses. With a second argument, the
// fiber works a little and switches back, again and again.
#include <ucontext.h>

#include "target.h"

enum { stack_words = 8192 };

// Saves the callee-saved registers and sp in `from`, and takes them from `to`. It has no unwind information.
void switch_stacks(void*** from, void** to);
// What a fiber's function returns to in Boost.Context: code in the middle of another function.
extern const char inner_exit[];
// A fiber's start, which is jumped to and calls rbx.
void call_first(void);

__asm__(
    ".text\n.type switch_stacks, @function\nswitch_stacks:\n"
    "push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
    "pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n pop %rax\n jmp *%rax\n"
    ".size switch_stacks, .-switch_stacks\n"
    ".type make_fiber, @function\nmake_fiber:\n ret\n .fill 8, 1, 0x90\n"
    "inner_exit:\n xor %rdi, %rdi\n call _exit@PLT\n hlt\n.size make_fiber, .-make_fiber\n"
    ".type call_first, @function\ncall_first:\n mov %r12, %rdi\n call *%rbx\n ud2\n.size call_first, "
    ".-call_first\n");

static void** main_sp;
static void** fiber_sp;
static ucontext_t main_context;
static ucontext_t fiber_context;
static bool switches;

KEEP void leaf(void) { SPIN(switches ? 10 : 1000000); }

KEEP void fiber_body(void) {
  ready();
  for (;;) {
    leaf();
    if (switches && fiber_sp != NULL) switch_stacks(&fiber_sp, main_sp);
    if (switches && fiber_sp == NULL) swapcontext(&fiber_context, &main_context);
  }
}

KEEP __attribute__((aligned(256))) void end_fiber(void) { switch_stacks(&fiber_sp, main_sp); }

// Its unwind information leaves out the push, so the pointer to a function seems to be its return address.
void misdescribed(void (*callee)(void), void (*junk)(void));
__asm__(
    ".text\n.type misdescribed, @function\nmisdescribed:\n.cfi_startproc\n push %rsi\n call *%rdi\n pop %rsi\n "
    "ret\n"
    ".cfi_endproc\n.size misdescribed, .-misdescribed\n");

KEEP void resume(void) {
  fiber_sp != NULL ? switch_stacks(&main_sp, fiber_sp) : (void)swapcontext(&main_context, &fiber_context);
}

// The junk is real return addresses, which tempt a walk that goes on beyond the first frame.
KEEP void prepare(const char* mode) {
  static _Alignas(16) void* stack[stack_words];
  for (size_t slot = 0; slot < stack_words; ++slot) stack[slot] = __builtin_return_address(0);
  if (is(mode, "makecontext")) {
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = (void*)stack, .ss_size = sizeof stack / 2};
    makecontext(&fiber_context, fiber_body, 0);
    return;
  }
  void** top = stack + stack_words / 2;
  if (is(mode, "called")) {
    *--top = (void*)call_first;
  } else {
    *--top = is(mode, "inner") ? (void*)inner_exit : (void*)end_fiber;
    *--top = (void*)fiber_body;
  }
  fiber_sp = top - 6;
  top[-2] = (void*)fiber_body;
}

int main(int count, char** arguments) {
  if (count < 2) return 1;
  switches = count > 2;
  if (is(arguments[1], "misdescribed")) misdescribed(fiber_body, end_fiber);
  prepare(arguments[1]);
  for (;;) resume();
}
