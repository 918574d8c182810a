// Calls `leaf` through assembly that has no unwind information.
#include <sys/mman.h>

#include "target.h"

#define FUNCTION(name, body)                                                                                     \
  __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body ".size " #name ", .-" #name); \
  void name(void (*callee)(void), void* junk, long size)

FUNCTION(with_frame_pointer,
         "push %rbp\n mov %rsp, %rbp\n push %rsi\n push %rsi\n sub %rdx, %rsp\n call *%rdi\n leave\n ret\n");

FUNCTION(without_frame_pointer,
         "push %rbp\n push %rsi\n push %rsi\n mov %rsi, %rbp\n call *%rdi\n add $16, %rsp\n pop %rbp\n ret\n");

// Nothing tells the size of this frame, and rbp is still that of its caller.
FUNCTION(beyond_analysis,
         "push %rbx\n mov %rsp, %rbx\n sub %rdx, %rsp\n push %rsi\n push %rsi\n call *%rdi\n mov %rbx, %rsp\n pop "
         "%rbx\n ret\n");

typedef void (*Trampoline)(void (*)(void), void*, long);

KEEP void leaf(void) {
  ready();
  for (;;) SPIN(1000000);
}

KEEP void* decoy(void) { return __builtin_return_address(0); }
KEEP void* false_caller(void) { return decoy(); }

KEEP void caller(Trampoline trampoline) { trampoline(leaf, false_caller(), 64); }

static Trampoline generate(const char* code, size_t size) {
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return (Trampoline)memcpy((char*)page + 16, code, size);
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  if (is(mode, "with")) caller(with_frame_pointer);
  if (is(mode, "without")) caller(without_frame_pointer);
  if (is(mode, "beyond")) caller(beyond_analysis);
  // push %rbp; mov %rsp, %rbp; call *%rdi
  if (is(mode, "generated-with")) caller(generate("\x55\x48\x89\xe5\xff\xd7", 6));
  // push %rax; call *%rdi
  if (is(mode, "generated-without")) caller(generate("\x50\xff\xd7", 3));
  return 1;
}
