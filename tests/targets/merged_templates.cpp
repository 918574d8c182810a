// Two instances of a template with the same code, and a constructor that has two symbols.
#include "target.h"

namespace shop {

volatile long total;

template <typename Item>
struct Shelf {
  [[gnu::noinline]] static void count(long rounds) {
    for (long round = 0; round < rounds; ++round) total = total * 31 + round;
  }
};

struct Cart {
  [[gnu::noinline]] explicit Cart(long rounds);
};

Cart::Cart(long rounds) {
  for (long round = 0; round < rounds; ++round) total = total * 37 + round;
}

[[gnu::noinline]] void count_ints(long rounds) {
  Shelf<int>::count(rounds);
  total = 1;
}

[[gnu::noinline]] void count_chars(long rounds) {
  Shelf<char>::count(rounds);
  total = 2;
}

}  // namespace shop

int main(int count, char** /*arguments*/) {
  const long rounds = 100000 + count;
  ready();
  for (;;) {
    shop::count_ints(rounds);
    shop::count_chars(rounds);
    const shop::Cart cart(rounds);
  }
}
