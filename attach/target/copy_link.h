// In C, since the BPF program reads these as they are.
#pragma once

#include <stdint.h>

// What a piece of copied memory holds. A plan numbers its own kinds from `first_own_kind` on.
enum CopyKind {
  copy_start,        // the words of `CopyStart`
  copy_stack_frame,  // each word on the stack that points further up it, and the two words below
  copy_leaf,         // no link leads on from it
  first_own_kind,
  most_copy_kinds = 16,
};

// The fields of `copy_start`.
enum CopyStart {
  start_zero = 0,   // with an `offset`, it leads to a variable
  start_roots = 8,  // those of the thread, or 0 while it has none
  most_copy_roots = 4,
  start_register = 40,  // the one that the plan has asked for
  start_size = 48,
};

enum {
  most_copy_links = 32,
  most_links_of_kind = 12,
  largest_copy_piece = 16 << 10,  // a larger one is left out
  lowest_copied_address = 0x10000,
};

// Leads from each piece of one kind to another piece. A field is the offset of a word in the first.
struct CopyLink {
  uint64_t from;
  uint64_t to;

  // The address is the word in `field`, without `tag_bits`, plus `offset`.
  uint64_t field;
  uint64_t tag_bits;
  uint64_t offset;

  // The size is `size`, plus `unit` times the word in `length.field`.
  uint64_t size;
  struct {
    uint64_t field;
    uint64_t unit;
  } length;

  // With a stride, the piece is the end of an array, whose size counts from the word in `array.field`. Links then
  // lead on from each of its items.
  struct {
    uint64_t field;
    uint64_t stride;
  } array;

  // It is followed only if the word in `field` has `value` in the bits of `mask`; or, if negated, has not.
  struct {
    uint64_t field;
    uint64_t mask;
    uint64_t value;
    uint64_t is_negated;
    uint64_t is_above_sp;  // the thread's sp is first taken from the word
  } only_if;

  uint64_t most;  // how often it is followed in one copy; 0 for no limit
};

// Comes before the bytes of each piece in a copy.
struct CopyPiece {
  uint64_t address;
  uint16_t size;  // that could be read
  uint16_t room;  // up to the next piece
  uint16_t kind;
  uint16_t stride;
};
