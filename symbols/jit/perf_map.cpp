#include <charconv>
#include <utility>

#include "symbols/jit/jit_map.h"

namespace sampler::symbols {
namespace {

constexpr auto absent = std::string_view::npos;
constexpr std::size_t longest_line = 64U << 10;
constexpr std::size_t longest_map_name = 4096;

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

// A blank must follow it.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  if (error != std::errc() || end == text.end() || !is_blank(*end)) return std::nullopt;
  text = {end, text.end()};
  skip_blanks(text);
  return number;
}

// "START SIZE name", with the numbers in hexadecimal.
class PerfMapReader final : public JitMapReader {
 public:
  void read(std::string& pending, const Take& take) override {
    std::string_view rest = pending;
    for (std::size_t end = 0; (end = rest.find('\n')) != absent; rest.remove_prefix(end + 1)) {
      if (!std::exchange(is_in_long_line_, false)) read_line(rest.substr(0, end), take);
    }
    if (rest.size() > longest_line) {
      rejected += std::exchange(is_in_long_line_, true) ? 0 : 1;
      rest = {};
    }
    pending.erase(0, pending.size() - rest.size());
  }

 private:
  void read_line(std::string_view line, const Take& take) {
    if (line.starts_with("\uFEFF")) line.remove_prefix(3);
    skip_blanks(line);
    while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
    if (line.empty()) return;
    const auto start = take_number(line);
    const auto size = start ? take_number(line) : std::nullopt;
    if (!size || *size > largest_jit_code || *start + *size < *start) {
      ++rejected;
    } else if (*size > 0) {
      take({{*start, *start + *size}, line.substr(0, longest_map_name)});
    }
  }

  bool is_in_long_line_ = false;
};

}  // namespace

std::unique_ptr<JitMapReader> perf_map_reader() { return std::make_unique<PerfMapReader>(); }

}  // namespace sampler::symbols
