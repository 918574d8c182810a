// brief_work MILLISECONDS: spins for that much CPU time, and exits.
#include "../targets/target.h"

int main(int count, char** arguments) {
  if (count < 2) return 2;
  while (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) < number_in(arguments[1]) * 1000000L) SPIN(10000);
  return 0;
}
