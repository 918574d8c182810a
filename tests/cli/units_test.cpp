#include "cli/units.h"

#include "cli/usage_error.h"
#include "tests/support/catch.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a rate is a period or a frequency in any letter case") {
  CHECK(parse_rate("250us") == 250us);
  CHECK(parse_rate("1MS") == 1ms);
  CHECK(parse_rate("0.1s") == 100ms);
  CHECK(parse_rate("100hz") == 10ms);
  CHECK(parse_rate("2kHz") == 500us);
  CHECK(parse_rate("20 kHz") == 50us);
  CHECK(parse_rate("60s") == 60s);
  for (const char* wrong :
       {"", "99", "ms", "49us", "61s", "0Hz", "21kHz", "-1ms", "1ms2", "1e3us", "nanms", "1.2.3ms", "1MHz"}) {
    CAPTURE(wrong);
    CHECK_THROWS_AS(parse_rate(wrong), UsageError);
  }
}

TEST_CASE("a duration is seconds unless it has a unit") {
  CHECK(parse_duration("-d", "30", false) == 30s);
  CHECK(parse_duration("-d", ".5", false) == 500ms);
  CHECK(parse_duration("-d", "5m", false) == 5min);
  CHECK(parse_duration("-d", "1H30m", false) == 90min);
  CHECK(parse_duration("--delay", "0", true) == 0s);
  for (const char* wrong : {"", "0", "-3", "5x", "1h30", "inf", "99999999999999999999h"}) {
    CAPTURE(wrong);
    CHECK_THROWS_AS(parse_duration("-d", wrong, false), UsageError);
  }
}

TEST_CASE("a share needs its percent sign") {
  CHECK(parse_share("-s", "50%") == 0.5);
  for (const char* wrong : {"0.1", "0%", "101%", "%"}) CHECK_THROWS_AS(parse_share("-s", wrong), UsageError);
}

TEST_CASE("a size needs its unit") {
  CHECK(parse_size("-k", "100MB") == 100'000'000);
  CHECK(parse_size("-k", "1.5kib") == 1536);
  CHECK(parse_size("-k", "2G") == 2'000'000'000);
  for (const char* wrong : {"100", "0MB", "1XB", "1bb", "MB"}) CHECK_THROWS_AS(parse_size("-k", wrong), UsageError);
}

TEST_CASE("numbers are shown as people read them") {
  CHECK(format_count(1, "thread") == "1 thread");
  CHECK(format_count(1234567, "process") == "1,234,567 processes");
  CHECK(format_time(0.0009999) == "1 ms");
  CHECK(format_time(16.04e-6) == "16 us");
  CHECK(format_time(3600) == "3600 s");
}

}  // namespace
}  // namespace sampler::cli
