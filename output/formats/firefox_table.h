#pragma once

#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "output/profile/limits.h"

namespace sampler::output::firefox {

// The format's unit of time.
constexpr double in_milliseconds(Nanoseconds time) { return static_cast<double>(time) / millisecond; }

inline std::string or_null(std::optional<Index> index) { return index ? std::to_string(*index) : "null"; }

// A table as the format has them: a list for each column, and a length. It is kept as text, which is smallest.
template <std::size_t width>
class ColumnTable {
 public:
  template <typename... Names>
  explicit ColumnTable(Names... names) : names_{names...} {
    static_assert(sizeof...(names) == width);
  }

  // Each cell is a number, or JSON text. Returns the row's index.
  template <typename... Cells>
  Index add(const Cells&... cells) {
    static_assert(sizeof...(cells) == width);
    auto column = columns_.begin();
    (append(*column++, fmt::to_string(cells)), ...);
    return length_++;
  }

  Index length() const { return length_; }

  // Without the braces.
  std::string members() const {
    std::string json = fmt::format(R"("length":{})", length_);
    json.reserve(bytes_ + 32 * (width + 1));
    for (std::size_t column = 0; column < width; ++column)
      json.append(",\"").append(names_[column]).append("\":[").append(columns_[column]).push_back(']');
    return json;
  }

 private:
  void append(std::string& column, const std::string& cell) {
    limit::check_output(bytes_ += cell.size() + 1);
    if (length_ > 0) column += ',';
    column += cell;
  }

  std::array<std::string_view, width> names_;
  std::array<std::string, width> columns_;
  Index length_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace sampler::output::firefox
