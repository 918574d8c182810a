#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "attach/memory_map.h"
#include "attach/paths.h"
#include "symbols/address_range.h"
#include "symbols/frame_rule.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

using ModuleId = std::uint32_t;

struct Symbol : AddressRange {
  std::string_view name;  // lives as long as its module
};

// Where a part of a file lies among the file's own addresses.
struct Segment : AddressRange {
  std::uint64_t file_offset = 0;
};

// A file of code. Addresses here are the file's own, the same in every process that maps it.
// Tables are read when first asked for, so one thread must own all modules.
// This base class stands for a file that cannot be read, and knows nothing.
class Module {
 public:
  Module(ModuleId id, std::string path, std::vector<std::string> problems = {})
      : id_(id), path_(std::move(path)), problems_(std::move(problems)) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  ModuleId id() const { return id_; }
  const std::string& path() const { return path_; }
  std::string_view file_name() const { return attach::file_name_of(path_); }

  virtual bool is_readable() const { return false; }
  virtual std::string build_id() const { return {}; }
  virtual std::vector<Segment> code_segments() const { return {}; }
  virtual std::uint64_t entry_point() const { return 0; }
  virtual bool is_go() const { return false; }
  virtual bool is_for_windows() const { return false; }

  virtual bool is_program() const { return false; }
  virtual bool holds_managed_code() const { return false; }

  // A function or variable that it offers to other modules.
  virtual std::optional<AddressRange> exported(std::string_view /*name*/) { return std::nullopt; }
  // The addresses of its variables whose names begin so, by the rest of their names, exported or not.
  using Variables = std::map<std::string_view, std::uint64_t, std::less<>>;
  virtual Variables variables(std::string_view /*prefix*/) const { return {}; }
  virtual attach::Bytes section(std::string_view /*name*/) const { return {}; }

  // From `address` to the end of its segment.
  virtual attach::Bytes code_at(std::uint64_t /*address*/) const { return {}; }

  virtual std::optional<FrameRule> frame_rule(std::uint64_t /*address*/) { return std::nullopt; }
  // For tables that leave epilogues out. `address` must be the start of an instruction.
  virtual std::optional<FrameRule> rule_in_epilogue(std::uint64_t /*address*/) { return std::nullopt; }
  // The function around `address` according to the unwind tables.
  virtual std::optional<AddressRange> unwind_range(std::uint64_t /*address*/) { return std::nullopt; }
  virtual std::optional<Symbol> symbol(std::uint64_t /*address*/) { return std::nullopt; }
  // The stretch of code around `address` that neither a symbol nor an unwind table covers.
  virtual std::optional<AddressRange> uncharted_range(std::uint64_t /*address*/) { return std::nullopt; }

  // Part of a PLT.
  virtual bool is_stub(std::uint64_t /*address*/) const { return false; }

  // For each address, from debug information: the innermost inlined call first, the function that holds them all
  // last.
  virtual std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) {
    return std::vector<std::vector<SourceFrame>>(addresses.size());
  }

  // In place of symbols and debug information, if it `holds_managed_code`.
  virtual std::optional<Naming> name_managed(std::uint64_t /*address*/) { return std::nullopt; }

  // How much can be named with the files at hand.
  enum class Detail : std::uint8_t { nothing, exported_functions, functions, lines };
  virtual Detail detail() { return Detail::nothing; }

  // Debug files that were refused, missing in part, or past a limit: a sentence for each.
  virtual std::vector<std::string> problems() { return problems_; }

  // Of a debug file that would tell more; empty if there is none.
  virtual std::string missing_build_id() { return {}; }
  // Forgets which debug files were found. Rules and symbols that it gave before are no longer valid.
  virtual void look_again() {}

  // Set by a managed runtime that knows it for a part of itself.
  bool is_runtime = false;
  bool is_kernel = false;

 private:
  ModuleId id_;
  std::string path_;
  std::vector<std::string> problems_;
};

}  // namespace sampler::symbols
