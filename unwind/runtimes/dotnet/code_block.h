#pragma once

#include <memory>

#include "symbols/clr/code_source.h"
#include "symbols/jit/jit_module.h"
#include "symbols/pe/unwind_codes.h"
#include "unwind/runtimes/code_copy.h"

namespace sampler::unwind::dotnet {

// One method as the JIT left it in memory: a pointer to its header, its code and that of its handlers, and their
// unwind codes. It is found by that shape alone, which is the same in every version and needs no event.
class CodeBlock {
 public:
  // Null unless `address` is in one.
  static std::unique_ptr<CodeBlock> around(const attach::Process& process, const symbols::AddressSpace& space,
                                           std::uint64_t address);

  // The ids of the first few that begin in this page.
  static std::vector<std::uint64_t> first_methods(const attach::Process& process, std::uint64_t page);

  const CodeCopy& code() const { return code_; }
  std::uint64_t method_id() const { return method_id_; }
  // False only if other code is seen there now.
  bool is_still_there(const attach::Process& process) const;

  const Place& place_of(const Cursor& cursor);

  // Where the JIT's record for debuggers is.
  std::uint64_t record() const { return record_; }

  // The runtime's notes on it.
  std::optional<symbols::Naming> naming;
  std::optional<symbols::CodeSource> source;  // if it has lines or inlined methods
  std::optional<symbols::JitModule::MethodId> named;
  attach::Time named_since = attach::Time::min();
  bool is_collectible = false;
  std::uint64_t checked_in_round = 0;
  bool is_permanent = false;

  explicit CodeBlock(CodeCopy code) : code_(std::move(code)) {}

 private:
  struct Part : symbols::AddressRange {
    std::vector<std::uint8_t> unwind_codes;
  };

  static std::unique_ptr<CodeBlock> at(const attach::Process& process, std::uint64_t start, std::uint64_t header);

  CodeCopy code_;
  std::uint64_t header_ = 0;
  std::uint64_t method_id_ = 0;
  std::uint64_t record_ = 0;
  std::vector<Part> parts_;  // by their offsets
};

}  // namespace sampler::unwind::dotnet
