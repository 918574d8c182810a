#include "output/flamegraph/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "output/formats/gzip.h"

namespace sampler::output {
namespace {

std::string in_base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned pending = 0;
  int bits = 0;
  for (const char byte : bytes) {
    pending = pending << 8 | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += digits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += digits[pending << (6 - bits) & 63];
  return text;
}

}  // namespace

void Columns::add(std::string_view name, std::string_view value) {
  json_ += fmt::format("{}\"{}\":", json_.empty() ? "{" : ",\n", name);
  json_ += value;
}

// Zigzag varints, gzipped. They are multiples of `scale`, and in a rising column each is the step from the last.
std::string Columns::packed(std::vector<std::int64_t> numbers) {
  const bool rises = std::is_sorted(numbers.begin(), numbers.end()) && (numbers.empty() || numbers.front() >= 0);
  if (rises) std::adjacent_difference(numbers.begin(), numbers.end(), numbers.begin());
  std::int64_t scale = 0;
  for (std::size_t at = 0; at < numbers.size() && scale != 1; ++at) scale = std::gcd(scale, numbers[at]);
  scale = std::max<std::int64_t>(scale, 1);
  std::string bytes;
  for (const std::int64_t number : numbers)
    protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(number / scale));
  return fmt::format(R"({{"count":{},"scale":{},"rises":{},"packed":"{}"}})", numbers.size(), scale, rises,
                     in_base64(gzip(bytes)));
}

}  // namespace sampler::output
