#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "symbols/dwarf/debug_info.h"
#include "symbols/helper_process.h"

namespace sampler::symbols {

// The helper's side of an `IsolatedDebugInfo`.
HelperService serve_debug_info(DwarfFiles files);

// A `DebugInfo` in a process of its own. A damaged file can crash libdwarf or keep it busy for ever, and that must
// cost only this file's lines and inlined calls.
class IsolatedDebugInfo {
 public:
  // `reader` must end in `serve_debug_info`.
  IsolatedDebugInfo(const HelperProgram& reader, std::vector<attach::FileBytes> files, FileFinder find = {})
      : helper_(reader, std::move(files), std::move(find)) {}

  struct Answer {
    std::vector<std::vector<SourceFrame>> frames;  // for each address
    std::vector<std::string> problems;
  };

  // As those of `DebugInfo`. They find nothing once the process has died or has given no answer in time.
  std::optional<Answer> frames_at(std::span<const std::uint64_t> addresses);
  std::optional<CallSite> call_at(std::uint64_t address);
  std::vector<SourceFrame> functions_starting_at(std::uint64_t address);
  std::set<std::string> defined_among(const std::vector<std::string>& names);

  // What was found wanting so far, for the user.
  std::vector<std::string> problems() const { return {problems_.begin(), problems_.end()}; }

  void warm_up() { helper_.warm_up(); }

 private:
  std::string ask(const std::string& request);

  HelperProcess helper_;
  bool has_failed_ = false;
  std::set<std::string> problems_;
};

}  // namespace sampler::symbols
