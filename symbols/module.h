#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "attach/base/file_bytes.h"
#include "symbols/frame_rule.h"
#include "symbols/module_identity.h"

namespace sampler::symbols {

class ModuleNames;

struct Symbol : AddressRange {
  std::string_view name;  // lives as long as its module
};

// What unwinding needs of a file of code. Addresses here are the file's own, the same in every process that maps
// it. Tables are read when first asked for, so one thread must own it. This base class stands for a file that
// cannot be read, and knows nothing.
class Module : public ModuleIdentity {
 public:
  // `problems` say why it cannot be read.
  explicit Module(ModuleIdentity identity, std::vector<std::string> problems = {})
      : ModuleIdentity(std::move(identity)), problems_(std::move(problems)) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  // It shares no table with this object and may outlive it, so another thread can own it.
  const std::shared_ptr<ModuleNames>& names();

  virtual std::uint64_t entry_point() const { return 0; }
  virtual bool is_go() const { return false; }
  virtual bool is_program() const { return false; }

  // A function or variable that it offers to other modules.
  virtual std::optional<AddressRange> exported(std::string_view /*name*/) { return std::nullopt; }
  // The addresses of its variables whose names begin so, by the rest of their names, exported or not.
  using Variables = std::map<std::string_view, std::uint64_t, std::less<>>;
  virtual Variables variables(std::string_view /*prefix*/) const { return {}; }
  virtual attach::Bytes section(std::string_view /*name*/) const { return {}; }
  virtual std::uint64_t section_address(std::string_view /*name*/) const { return 0; }

  // From `address` to the end of its segment.
  virtual attach::Bytes code_at(std::uint64_t /*address*/) const { return {}; }

  virtual std::optional<FrameRule> frame_rule(std::uint64_t /*address*/) { return std::nullopt; }
  // For tables that leave epilogues out. `address` must be the start of an instruction.
  virtual std::optional<FrameRule> rule_in_epilogue(std::uint64_t /*address*/) { return std::nullopt; }
  // The function around `address` according to the unwind tables.
  virtual std::optional<AddressRange> unwind_range(std::uint64_t /*address*/) { return std::nullopt; }
  virtual std::optional<Symbol> symbol(std::uint64_t /*address*/) { return std::nullopt; }
  // Whether `symbol` also knows the functions that are not exported.
  virtual bool has_all_symbols() { return false; }
  // The stretch of code around `address` that neither a symbol nor an unwind table covers.
  virtual std::optional<AddressRange> uncharted_range(std::uint64_t /*address*/) { return std::nullopt; }

  // Part of a PLT.
  virtual bool is_stub(std::uint64_t /*address*/) const { return false; }

 private:
  virtual std::shared_ptr<ModuleNames> open_names() const;

  std::shared_ptr<ModuleNames> names_;
  std::vector<std::string> problems_;
};

}  // namespace sampler::symbols
