#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "symbols/module_set.h"
#include "symbols/symbolizer.h"
#include "unwind/frame.h"

namespace sampler::cli {

// In place of a module, for frames that are known by their text alone.
constexpr symbols::ModuleId kernel_code = UINT32_MAX;
constexpr symbols::ModuleId marker_code = UINT32_MAX - 1;

// Names each frame once, as printable text. The work can be spread over idle moments, so little is left at the end.
class FrameNames {
 public:
  FrameNames(symbols::ModuleSet& modules, bool no_symbols) : modules_(modules), no_symbols_(no_symbols) {}

  void add(const unwind::Frame& frame);
  // `code` is `kernel_code` or `marker_code`.
  unwind::Frame add_text(symbols::ModuleId code, const std::string& text);

  // False if none was left to name.
  bool name_some();
  void name_all();
  // Names those that are left by their module and offset alone.
  void leave_files_unread();

  // The frame must have been added and named.
  const symbols::Naming& of(const unwind::Frame& frame) const { return names_.at(frame); }

  // The same for a stack, leaf first. Where functions share their code, a caller may tell which of them it is.
  std::vector<const symbols::Naming*> of_stack(const unwind::Frames& frames) const;

  std::set<symbols::ModuleId> used_modules() const;
  // Has their frames named again.
  void forget_modules(const std::set<symbols::ModuleId>& modules);
  // Forgets the frames that are not `kept`: all texts, and the rest if they have become many.
  void trim(const std::set<unwind::Frame>& kept);

 private:
  symbols::ModuleSet& modules_;
  bool no_symbols_;
  bool reads_files_ = true;
  std::unordered_map<unwind::Frame, symbols::Naming, unwind::FrameHash> names_;
  mutable std::map<std::pair<unwind::Frame, std::string>, symbols::Naming> told_apart_;  // by system name
  std::set<unwind::Frame> waiting_;  // in address order, which keeps to one compilation unit at a time
};

}  // namespace sampler::cli
