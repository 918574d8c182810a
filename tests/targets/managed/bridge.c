// For the C# and Python programs.
#include "bridge.h"

void bridge_ready(void) { ready_for_nudges(); }

volatile sig_atomic_t* bridge_finishing(void) { return &finishing; }

volatile sig_atomic_t* bridge_nudges(void) { return &nudges; }

KEEP void through_native(void (*called_back)(void)) {
  native_work();
  called_back();
}
