#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.h"

// Catch2 2 returns the number of failures, which could be taken for the status of a skip.
int main(int count, char** arguments) { return Catch::Session().run(count, arguments) == 0 ? 0 : 1; }
