#define CATCH_CONFIG_RUNNER
#include "symbols/helper_process.h"
#include "tests/support/catch.h"

// Catch2 2 returns the number of failures, which could be taken for the status of a skip.
int main(int count, char** arguments) {
  sampler::symbols::serve_if_helper(count, arguments);
  return Catch::Session().run(count, arguments) == 0 ? 0 : 1;
}
