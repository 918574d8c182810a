#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sampler::output {

bool is_wide_text(std::string_view bytes);

// Of text for which that is true. Throws Error.
std::string wide_to_utf8(std::string_view bytes);

// The lines of a text file, as any editor or shell saves it: in UTF-8, or UTF-16 or 32, with any line ending.
class TextLines {
 public:
  // `bytes` must outlive this. Throws Error.
  explicit TextLines(std::string_view bytes);
  TextLines(const TextLines&) = delete;
  TextLines& operator=(const TextLines&) = delete;

  // The next line that is not blank, without the blanks at its end.
  std::optional<std::string_view> next();

  // Of the line that `next` gave, counted from 1.
  std::size_t number() const { return number_; }

  // Throws Error for the line that `next` gave.
  [[noreturn]] void refuse(std::string_view cause, const std::string& remedy) const;

 private:
  std::string decoded_;
  std::string_view rest_;
  std::size_t number_ = 0;
  bool has_line_feeds_ = false;
};

// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

// In quotes for a message: printable, and cut if it is long.
std::string quoted(std::string_view text);

// "12", "0.5", "1e3", and "2,5" where the comma cannot mark thousands. Nothing if it is none of these.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace sampler::output
