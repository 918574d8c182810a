// Functions with the same code, which a linker or the compiler keeps one copy of. Each `calls_X` calls only X.
#include "target.h"

#define OUTLINED __attribute__((noinline))

static volatile long total;

#define WORK(factor) \
  for (long round = 0; round < rounds; ++round) total = total * (factor) + round;

// What follows the call keeps it from being a jump, and keeps these callers apart.
#define CALLER(callee, number)                \
  OUTLINED void calls_##callee(long rounds) { \
    callee(rounds);                           \
    total += (number);                        \
  }

OUTLINED void north(long rounds){WORK(31)} OUTLINED void south(long rounds){WORK(31)} CALLER(north, 1)
    CALLER(south, 2)

    // GCC merges these itself.
    OUTLINED static void scan(long rounds){WORK(37)} OUTLINED
    static void scan_fast(long rounds){WORK(37)} CALLER(scan, 3) CALLER(scan_fast, 4)

    // Once their callees are one, so are these.
    OUTLINED void via_north(long rounds) {
  north(rounds);
  total += 5;
}
OUTLINED void via_south(long rounds) {
  south(rounds);
  total += 5;
}
CALLER(via_north, 6)
CALLER(via_south, 7)

// One function with two names, twice.
OUTLINED void fetch(long rounds) { WORK(41) }
void retrieve(long rounds) __attribute__((alias("fetch")));
CALLER(retrieve, 8)

OUTLINED void store(long rounds) { WORK(43) }
void inner_store(long rounds) __asm__("__shop_store") __attribute__((alias("store")));
CALLER(inner_store, 9)

int main(int count, char** arguments) {
  (void)arguments;
  const long rounds = 100000 + count;
  ready();
  for (;;) {
    calls_north(rounds);
    calls_south(rounds);
    calls_scan(rounds);
    calls_scan_fast(rounds);
    calls_via_north(rounds);
    calls_via_south(rounds);
    calls_retrieve(rounds);
    calls_inner_store(rounds);
  }
}
