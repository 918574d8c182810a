#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sampler::output {

// How an answer is printed.
struct Style {
  enum class Kind : std::uint8_t { text, json, markdown };

  Kind kind = Kind::text;
  std::size_t width = 0;  // at which lines of text are cut; 0 means never
};

// A name from a profile as it stands in a sentence or a cell: as it is, or as Markdown code that does nothing.
std::string styled_name(std::string_view name, const Style& style);

// Columns of figures, and then one of names. A column with no entry is left out.
class Table {
 public:
  explicit Table(std::vector<std::string> titles) : titles_(std::move(titles)) {}

  void add(std::vector<std::string> figures, std::string_view name, std::size_t depth = 0);

  // As text or Markdown. Empty if there are no rows.
  std::string write(const Style& style) const;

 private:
  struct Entry {
    std::vector<std::string> figures;
    std::string name;
    std::size_t depth = 0;
  };

  std::vector<std::string> titles_;
  std::vector<Entry> entries_;
};

// "±1.8", in points; empty if it is too small to matter.
std::string margin_text(double margin);

}  // namespace sampler::output
