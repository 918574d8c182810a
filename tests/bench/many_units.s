# Two million compilation units with no code. Linked first, they make a program's DWARF take seconds to read.
  .section .debug_abbrev, "", @progbits
  .byte 1, 0x11, 0, 0, 0  # DW_TAG_compile_unit, with no children and no attributes
  .byte 0

  .section .debug_info, "", @progbits
  .rept 2000000
  .long 8   # the size of the rest
  .short 4  # the version
  .long 0   # where the abbreviations are
  .byte 8   # the size of an address
  .byte 1
  .endr

  .section .note.GNU-stack, "", @progbits
