// The extension of shop.rb. These declarations are the same in every version.
#include "bridge.h"

typedef unsigned long Value;
void rb_define_global_function(const char* name, Value (*function)(Value), int argument_count);
Value rb_yield(Value argument);

static Value number(int value) { return 2 * (Value)value + 1; }

static Value say_ready(Value self) {
  ready_for_nudges();
  return self;
}

static Value is_finishing(__attribute__((unused)) Value self) { return number(finishing); }

static Value count_nudges(__attribute__((unused)) Value self) { return number(nudges); }

KEEP static Value through_native(Value self) {
  native_work();
  rb_yield(self);
  return self;
}

void Init_bridge(void) {  // NOLINT(readability-identifier-naming)
  rb_define_global_function("ready", say_ready, 0);
  rb_define_global_function("finishing", is_finishing, 0);
  rb_define_global_function("nudges", count_nudges, 0);
  rb_define_global_function("call_native", through_native, 0);
}
