#pragma once

#include <map>
#include <vector>

#include "output/profile/profile.h"
#include "symbols/symbolizer.h"

namespace sampler::cli {

// Adds each function to a profile's list once.
class FunctionTable {
 public:
  explicit FunctionTable(std::vector<output::Function>& functions) : functions_(functions) {}

  output::Index index_of(const output::Function& function) {
    const auto [entry, is_new] = indexes_.try_emplace(function, static_cast<output::Index>(functions_.size()));
    if (is_new) functions_.push_back(function);
    return entry->second;
  }

  std::vector<output::Line> lines_of(const symbols::Naming& naming) {
    std::vector<output::Line> lines;
    lines.reserve(naming.frames.size());
    for (const symbols::SourceFrame& source : naming.frames) {
      const symbols::Origin& origin = naming.origin;
      const output::Index function = index_of({source.name, source.system_name, source.file, source.start_line,
                                               std::string(name_of(origin.kind)), std::string(name_of(origin.tier)),
                                               source.class_name.empty() ? origin.class_name : source.class_name,
                                               source.assembly.empty() ? origin.assembly : source.assembly});
      lines.push_back({function, source.line, source.discriminator});
    }
    return lines;
  }

 private:
  std::vector<output::Function>& functions_;
  std::map<output::Function, output::Index> indexes_;
};

}  // namespace sampler::cli
