#pragma once

#include "symbols/clr/pdb_search.h"
#include "symbols/clr/ready_to_run.h"
#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

// A .NET assembly with ReadyToRun code. The file alone names it, so the runtime need not be asked.
class PrecompiledModule final : public PeModule {
 public:
  // `file_offset` is where it starts in a bundle.
  PrecompiledModule(ModuleId id, const std::shared_ptr<const PeFile>& file, PdbSearch search,
                    std::uint64_t file_offset = 0);

  bool is_stub(std::uint64_t address) const override { return methods().is_thunk(address); }

  const Assembly& assembly() const { return assembly_; }
  const ReadyToRun& methods() const;

 private:
  std::shared_ptr<ModuleNames> open_names() const override;

  Assembly assembly_;
  PdbSearch search_;
  mutable std::optional<ReadyToRun> methods_;
};

}  // namespace sampler::symbols
