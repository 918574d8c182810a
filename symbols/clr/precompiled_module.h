#pragma once

#include "symbols/clr/portable_pdb.h"
#include "symbols/clr/ready_to_run.h"
#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

// A .NET assembly with ReadyToRun code. The file alone names it, so the runtime need not be asked.
class PrecompiledModule final : public PeModule {
 public:
  PrecompiledModule(ModuleId id, const std::shared_ptr<const PeFile>& file, PdbSearch search)
      : PeModule(id, search.path, file), assembly_(file), search_(std::move(search)) {}

  bool holds_managed_code() const override { return true; }
  bool is_stub(std::uint64_t address) const override { return methods().is_thunk(address); }
  std::optional<Naming> name_managed(std::uint64_t address) override;
  Detail detail() override { return assembly_.name().empty() ? Detail::nothing : Detail::functions; }

 private:
  const ReadyToRun& methods() const;

  Assembly assembly_;
  PdbSearch search_;
  mutable std::optional<ReadyToRun> methods_;
  std::optional<std::optional<PortablePdb>> pdb_;
};

}  // namespace sampler::symbols
