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
  bool full_names = false;
};

// A name from a profile as it stands in a sentence or a cell: as it is, or as Markdown code that does nothing.
std::string styled_name(std::string_view name, const Style& style);

// The same for the names of functions, which are shortened as in a table.
std::vector<std::string> styled_functions(const std::vector<std::string>& names, const Style& style);
inline std::string styled_function(const std::string& name, const Style& style) {
  return styled_functions({name}, style).front();
}

// Lines of text, as they are or as a block of Markdown code.
std::string styled_block(const std::string& lines, const Style& style);

// Columns of figures, and then one of names. A column with no entry is left out.
class Table {
 public:
  explicit Table(std::vector<std::string> titles, bool has_functions = false)
      : titles_(std::move(titles)), has_functions_(has_functions) {}

  void add(std::vector<std::string> figures, std::string_view name, std::size_t depth = 0);
  // Its name is shortened to fit, and never cut. `rest` follows it.
  void add_function(std::vector<std::string> figures, std::string_view name, std::size_t depth = 0,
                    std::string_view rest = {});

  // As text or Markdown. Empty if there are no rows.
  std::string write(const Style& style) const;

 private:
  struct Entry {
    std::vector<std::string> figures;
    std::string function;
    std::string rest;
    std::size_t depth = 0;
  };

  // `room` is what the figures leave of a line; 0 means that there is no limit.
  std::vector<std::string> fitted_functions(const Style& style, std::size_t room) const;

  std::vector<std::string> titles_;
  bool has_functions_;  // every name is that of one
  std::vector<Entry> entries_;
};

// "±1.8", in points; empty if it is too small to matter.
std::string margin_text(double margin);

}  // namespace sampler::output
