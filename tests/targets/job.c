// A fixed amount of work: job ROUNDS PASSES [arithmetic]. The time of `checksum` follows PASSES. The rest is mixed
// work, whose speed follows the load on the caches, or else plain arithmetic.
#include "target.h"

enum { record_count = 4096, table_size = 1 << 19, side = 96 };

static char text[record_count * 12];
static uint32_t records[record_count];
static uint32_t table[table_size];
static double matrix[side][side];
static volatile uint64_t result;

KEEP void print_records(uint32_t seed) {
  char* end = text;
  for (int index = 0; index < record_count; ++index) {
    seed = seed * 1664525U + 1013904223U;
    end += sprintf(end, "%u ", seed);
  }
}

KEEP void parse_records(void) {
  char* next = text;
  for (int index = 0; index < record_count; ++index) records[index] = (uint32_t)strtoul(next, &next, 10);
}

KEEP int compare_records(const void* left, const void* right) {
  const uint32_t a = *(const uint32_t*)left;
  const uint32_t b = *(const uint32_t*)right;
  return (a > b) - (a < b);
}

KEEP void sort_records(void) { qsort(records, record_count, sizeof records[0], compare_records); }

KEEP void index_records(void) {
  uint32_t slot = 0;
  for (int index = 0; index < record_count; ++index) {
    slot = (table[slot] + records[index]) % table_size;
    table[slot] += slot;
  }
}

KEEP void score_records(void) {
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      double sum = records[row];
      for (int step = 0; step < side; step += 2) sum += matrix[row][step] * matrix[step][column];
      matrix[row][column] = 1 / (1 + sum);
    }
  }
}

KEEP void checksum(int passes) {
  uint64_t sum = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (int index = 0; index < 256; ++index) sum = (sum ^ records[index]) * 0x100000001b3U;
  }
  result = sum;
}

KEEP void handle_batch(int round, int passes) {
  print_records((uint32_t)round);
  parse_records();
  sort_records();
  index_records();
  score_records();
  checksum(passes);
}

KEEP void plan(void) { SPIN(500000); }
KEEP void price(void) { SPIN(250000); }
KEEP void bill(void) { SPIN(100000); }

KEEP void handle_sums(int passes) {
  plan();
  price();
  bill();
  checksum(passes);
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  for (int round = 0; round < number_in(arguments[1]); ++round) {
    if (count > 3 && is(arguments[3], "arithmetic")) {
      handle_sums(number_in(arguments[2]));
    } else {
      handle_batch(round, number_in(arguments[2]));
    }
  }
  return 0;
}
