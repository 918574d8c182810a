// A shared library, built twice with different names for its hot function.
#include "target.h"

#ifndef NAME
#define NAME first_plugin
#endif

KEEP void NAME(void) { SPIN(20000); }

KEEP void work(int microseconds) {
  for (const int64_t end = now() + microseconds * 1000L; now() < end;) NAME();
}
