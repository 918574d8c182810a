#include "symbols/clr/precompiled_module.h"

#include "symbols/clr/managed_names.h"

namespace sampler::symbols {

const ReadyToRun& PrecompiledModule::methods() const {
  if (!methods_) methods_.emplace(assembly_);
  return *methods_;
}

std::optional<Naming> PrecompiledModule::name_managed(std::uint64_t address) {
  if (is_stub(address)) return stub_naming();
  const auto function = index_at(address);
  const auto method = function ? methods().method_of(*function) : std::nullopt;
  Naming naming = {{SourceFrame()}, method && !method->name.empty(), {CodeKind::managed, Tier::precompiled}};
  naming.origin.assembly = assembly_.name();
  if (!naming.is_named) return naming;
  name_method(method->type, method->name, naming.frames[0], naming.origin);
  if (!pdb_) pdb_ = search_.find(&file(), pdb_id_of(file()));
  if (*pdb_) (*pdb_)->locate(method->row, std::nullopt, naming.frames[0]);
  return naming;
}

}  // namespace sampler::symbols
