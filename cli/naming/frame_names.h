#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "cli/naming/name_requests.h"
#include "symbols/symbolizer.h"

namespace sampler::cli {

// Names each frame once, as printable text. The work can be done in small steps. One thread owns it.
class FrameNames {
 public:
  using Modules = std::vector<std::shared_ptr<symbols::ModuleNames>>;

  explicit FrameNames(bool no_symbols) : no_symbols_(no_symbols) {}

  void add(NameRequests requests);

  // False if none was left to name.
  bool name_some();
  void name_all();
  // Names those that are left, and all later ones, by their module and offset alone.
  void leave_files_unread() { reads_files_ = false; }

  // The frame must have been added and named.
  const symbols::Naming& of(const unwind::Frame& frame) const { return names_.at(frame).naming; }

  // The same for a stack, leaf first. Where functions share their code, a caller may tell which of them it is.
  std::vector<const symbols::Naming*> of_stack(const unwind::Frames& frames) const;

  // Null for generated code and the kernel.
  symbols::ModuleNames* module(symbols::ModuleId id) const;
  // Those of all frames, in the order in which they were opened.
  Modules files() const;

  // Has their frames named again.
  void name_again(const std::set<symbols::ModuleId>& modules);

  // Forgets what only the intervals before this one have asked for, except the names that the last of them had in
  // files that are still mapped. Returns the modules that it has let go.
  Modules forget_before(std::uint64_t interval);

 private:
  struct Name {
    symbols::Naming naming;
    std::uint64_t interval = 0;  // the last that asked for it
  };

  std::vector<symbols::Naming> find_names(symbols::ModuleNames& module,
                                          std::span<const std::uint64_t> addresses) const;

  bool no_symbols_;
  bool reads_files_ = true;
  std::map<symbols::ModuleId, std::shared_ptr<symbols::ModuleNames>> modules_;
  std::unordered_map<unwind::Frame, Name, unwind::FrameHash> names_;
  mutable std::map<std::pair<unwind::Frame, std::string>, symbols::Naming> told_apart_;  // by system name
  std::set<unwind::Frame> waiting_;  // in address order, which keeps to one compilation unit at a time
};

}  // namespace sampler::cli
