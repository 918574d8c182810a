#pragma once

#include <set>
#include <unordered_map>

#include "symbols/module_set.h"
#include "symbols/symbolizer.h"
#include "unwind/frame.h"

namespace sampler::cli {

// Names each frame once, as printable text. The work can be spread over idle moments, so little is left at the end.
class FrameNames {
 public:
  FrameNames(symbols::ModuleSet& modules, bool no_symbols) : modules_(modules), no_symbols_(no_symbols) {}

  void add(const unwind::Frame& frame);

  // False if none was left to name.
  bool name_one();
  void name_all();

  // The frame must have been added and named.
  const symbols::Naming& of(const unwind::Frame& frame) const { return names_.at(frame); }

 private:
  symbols::ModuleSet& modules_;
  bool no_symbols_;
  std::unordered_map<unwind::Frame, symbols::Naming, unwind::FrameHash> names_;
  std::set<unwind::Frame> waiting_;  // in address order, which keeps to one compilation unit at a time
};

}  // namespace sampler::cli
