#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "output/base/text.h"

namespace sampler::output {

// The page's data: a JSON object of columns, which columns.js reads. Text stays legible. Whole numbers are packed,
// since there may be millions.
class Columns {
 public:
  void add_text(std::string_view name, std::string_view text) { add(name, json_string(text)); }
  void add_number(std::string_view name, std::int64_t number) { add(name, std::to_string(number)); }

  template <typename Items, typename TextOf = std::identity>
  void add_texts(std::string_view name, const Items& items, const TextOf& text_of = {}) {
    std::string list;
    for (const auto& item : items) list += (list.empty() ? "" : ",") + json_string(std::invoke(text_of, item));
    add(name, "[" + list + "]");
  }

  template <typename Items, typename NumberOf = std::identity>
  void add_numbers(std::string_view name, const Items& items, const NumberOf& number_of = {}) {
    std::vector<std::int64_t> numbers;
    numbers.reserve(items.size());
    for (const auto& item : items) numbers.push_back(static_cast<std::int64_t>(std::invoke(number_of, item)));
    add(name, packed(std::move(numbers)));
  }

  std::string take() { return std::move(json_) + "}"; }

 private:
  void add(std::string_view name, std::string_view value);
  static std::string packed(std::vector<std::int64_t> numbers);

  std::string json_;
};

}  // namespace sampler::output
