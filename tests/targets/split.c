// Spends 60%, 30% and 10% of its time in three functions. Given a number of seconds, it exits after them.
#include "target.h"

KEEP void parse(void) { SPIN(600000); }
KEEP void render(void) { SPIN(300000); }
KEEP void store(void) { SPIN(100000); }

KEEP void serve_request(void) {
  parse();
  render();
  store();
}

int main(int count, char** arguments) {
  const int64_t end = count > 1 ? now() + (int64_t)(strtod(arguments[1], NULL) * 1e9) : INT64_MAX;
  ready();
  while (!finishing && now() < end) serve_request();
  return 0;
}
