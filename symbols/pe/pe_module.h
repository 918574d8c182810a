#pragma once

#include "symbols/module.h"
#include "symbols/pe/pe_file.h"
#include "symbols/pe/unwind_codes.h"

namespace sampler::symbols {

// The code and unwind tables of a PE file.
class PeModule : public Module {
 public:
  PeModule(ModuleIdentity identity, std::shared_ptr<const PeFile> file);

  attach::Bytes code_at(std::uint64_t address) const override { return file_->loaded_at(address); }

  std::optional<FrameRule> frame_rule(std::uint64_t address) override;
  std::optional<FrameRule> rule_in_epilogue(std::uint64_t address) override;
  std::optional<AddressRange> unwind_range(std::uint64_t address) override;
  std::optional<AddressRange> uncharted_range(std::uint64_t address) override;

  const std::shared_ptr<const PeFile>& file() const { return file_; }
  RuntimeFunction function(std::size_t index) const;
  std::optional<std::size_t> index_at(std::uint64_t address) const;
  // Of the whole function, which may be in parts.
  std::optional<std::uint64_t> function_start(std::uint64_t address) const;

 private:
  std::uint64_t count_up_to(std::uint64_t address) const;
  Bytes codes_at(std::uint32_t address) const;

  std::shared_ptr<const PeFile> file_;
  Bytes functions_;
};

}  // namespace sampler::symbols
