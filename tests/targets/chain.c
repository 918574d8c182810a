// One stack, with an inlined call in it, for every toolchain to build. Its twins are in C++, Rust and Go.
#include "target.h"

KEEP void leaf(void) { SPIN(1000000); }

static inline __attribute__((always_inline)) void inlined(void) { leaf(); }

KEEP void middle(void) { inlined(); }

KEEP void outer(void) {
  for (;;) middle();
}

int main(void) {
  ready();
  outer();
}
