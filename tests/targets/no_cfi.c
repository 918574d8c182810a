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

// These realign the stack. Each finds its way back by other means than rbp.
FUNCTION(sp_in_register,
         "push %rbx\n mov %rsp, %rbx\n sub %rdx, %rsp\n and $-64, %rsp\n push %rsi\n push %rsi\n call *%rdi\n"
         "mov %rbx, %rsp\n pop %rbx\n ret\n");

FUNCTION(sp_in_frame,
         "mov %rsp, %rax\n push %rbp\n push %rbx\n sub $96, %rsp\n and $-64, %rsp\n mov %rax, 88(%rsp)\n"
         "mov %rsi, %rbp\n mov %rsi, %rbx\n push %rsi\n push %rsi\n call *%rdi\n mov 104(%rsp), %rsi\n"
         "mov -16(%rsi), %rbx\n mov -8(%rsi), %rbp\n lea (%rsi), %rsp\n ret\n");

FUNCTION(sp_pushed,
         "lea 8(%rsp), %r10\n and $-32, %rsp\n push %r10\n push %rsi\n call *%rdi\n pop %rsi\n pop %r10\n"
         "lea -8(%r10), %rsp\n ret\n");

// Nothing tells the size of this frame, and rbp is still that of its caller.
FUNCTION(beyond_analysis,
         "push %rbx\n mov %rdx, %rbx\n sub %rdx, %rsp\n push %rsi\n push %rsi\n call *%rdi\n add $16, %rsp\n"
         "add %rbx, %rsp\n pop %rbx\n ret\n");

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
  if (is(mode, "sp_in_register")) caller(sp_in_register);
  if (is(mode, "sp_in_frame")) caller(sp_in_frame);
  if (is(mode, "sp_pushed")) caller(sp_pushed);
  if (is(mode, "beyond")) caller(beyond_analysis);
  // push %rbp; mov %rsp, %rbp; call *%rdi
  if (is(mode, "generated-with")) caller(generate("\x55\x48\x89\xe5\xff\xd7", 6));
  // push %rax; call *%rdi
  if (is(mode, "generated-without")) caller(generate("\x50\xff\xd7", 3));
  return 1;
}
