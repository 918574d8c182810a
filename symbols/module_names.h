#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/module.h"

namespace sampler::symbols {

// Both are names for people.
struct CallSite {
  std::string caller;
  std::string callee;
};

// What naming needs of a file of code: its debug information, which can take seconds to read. One thread owns it.
class ModuleNames : public ModuleIdentity {
 public:
  explicit ModuleNames(const ModuleIdentity& identity) : ModuleIdentity(identity) {}
  ModuleNames(const ModuleNames&) = delete;
  ModuleNames& operator=(const ModuleNames&) = delete;
  virtual ~ModuleNames() = default;

  // A second view of the same file, for its symbols and the bounds of its functions.
  virtual Module& tables() = 0;

  // Has its debug information unpacked in the background, since it will be asked for.
  virtual void read_ahead() {}

  // For each address, from debug information: the innermost inlined call first, the function that holds them all
  // last.
  virtual std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) {
    return std::vector<std::vector<SourceFrame>>(addresses.size());
  }

  // In place of symbols and debug information, if it `holds_managed_code`.
  virtual std::optional<Naming> name_managed(std::uint64_t /*address*/) { return std::nullopt; }

  // The functions that a linker has merged at `address`; none unless there are several. Aliases count as one.
  virtual std::span<const SourceFrame> functions_at(std::uint64_t /*address*/) { return {}; }
  // The direct call whose last byte is at `address`.
  virtual std::optional<CallSite> call_at(std::uint64_t /*address*/) { return std::nullopt; }

  // In place, since it was opened. What is read from it now may be of another build.
  virtual bool is_written_over() { return false; }

  // How much can be named with the files at hand.
  enum class Detail : std::uint8_t { nothing, exported_functions, functions, lines };
  virtual Detail detail() { return Detail::nothing; }

  // Debug files that were refused, missing in part, or past a limit: a sentence for each.
  virtual std::vector<std::string> problems() { return {}; }

  // Of a debug file that would tell more; empty if there is none.
  virtual std::string missing_build_id() { return {}; }
  // Forgets which debug files were found. Symbols that it gave before are no longer valid.
  virtual void look_again() {}
};

}  // namespace sampler::symbols
