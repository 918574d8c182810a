#pragma once

#include <string_view>
#include <unordered_set>

namespace sampler::output {

// Tells the output of difffolded.pl, `main;parse BEFORE AFTER`, from folded stacks whose names end in numbers.
// There every line has two counts, and no stack comes twice.
class DifferentialDetector {
 public:
  // A line without its last count. The text must outlive this.
  void add(std::string_view frames);

  // Throws Error, which says how to read such a file.
  void refuse_if_sure() const;

 private:
  bool is_possible_ = true;
  bool has_calls_ = false;
  std::unordered_set<std::string_view> stacks_;
};

}  // namespace sampler::output
