// Built with -rdynamic and stripped: `tiny` keeps its name, and the hot function right behind it does not.
#include "target.h"

KEEP int tiny(void) { return 1; }

KEEP static void hidden(void) {
  for (;;) SPIN(1000000);
}

int main(void) {
  ready();
  if (tiny()) hidden();
}
