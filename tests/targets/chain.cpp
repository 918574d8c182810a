#include <map>
#include <string>

#include "target.h"

namespace shop {

template <typename Item>
struct Cart {
  KEEP void leaf(const std::string& /*name*/, Item /*item*/) { SPIN(1000000); }
};

namespace {

struct Till {
  __attribute__((always_inline)) static void inlined() { Cart<int>().leaf("tea", 1); }
};

}  // namespace

KEEP std::string middle(std::map<int, std::string>& names) {
  Till::inlined();
  return names[1];
}

KEEP void outer() {
  for (std::map<int, std::string> names;;) middle(names);
}

}  // namespace shop

int main() {
  ready();
  shop::outer();
}
