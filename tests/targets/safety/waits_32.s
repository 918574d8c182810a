# A 32-bit program that works and waits in turn. It exits with 1 if a wait ends for any reason but its timeout.
.globl _start
_start:
  mov $10000, %ebp
round:
  mov $30000, %ecx
work:
  dec %ecx
  jnz work
  mov $177, %eax  # rt_sigtimedwait
  mov $no_signals, %ebx
  mov $moment, %edx
  mov $8, %esi
  int $0x80
  mov $1, %ebx
  cmp $-11, %eax  # EAGAIN
  jne leave
  dec %ebp
  jnz round
  xor %ebx, %ebx
leave:
  mov $1, %eax  # exit
  int $0x80

.data
no_signals: .long 0, 0
moment: .long 0, 20000
