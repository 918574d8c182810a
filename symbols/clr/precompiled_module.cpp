#include "symbols/clr/precompiled_module.h"

#include "symbols/clr/managed_names.h"
#include "symbols/module_names.h"

namespace sampler::symbols {
namespace {

class PrecompiledNames final : public ModuleNames {
 public:
  PrecompiledNames(const PrecompiledModule& module, const PdbSearch& search)
      : ModuleNames(module), code_(module.id(), module.file(), search), search_(search) {}

  Module& tables() override { return code_; }
  Detail detail() override { return code_.assembly().name().empty() ? Detail::nothing : Detail::functions; }

  std::optional<Naming> name_managed(std::uint64_t address) override {
    if (code_.is_stub(address)) return stub_naming();
    const auto function = code_.index_at(address);
    const auto method = function ? code_.methods().method_of(*function) : std::nullopt;
    Naming naming = {{SourceFrame()}, method && !method->name.empty(), {CodeKind::managed, Tier::precompiled}};
    naming.origin.assembly = code_.assembly().name();
    if (!naming.is_named) return naming;
    name_method(method->type, method->name, naming.frames[0], naming.origin);
    if (!pdb_) pdb_ = search_.find(code_.file().get(), pdb_id_of(*code_.file()));
    if (*pdb_) (*pdb_)->locate(method->row, std::nullopt, naming.frames[0]);
    return naming;
  }

 private:
  PrecompiledModule code_;
  PdbSearch search_;
  std::optional<std::optional<PortablePdb>> pdb_;
};

}  // namespace

PrecompiledModule::PrecompiledModule(ModuleId id, const std::shared_ptr<const PeFile>& file, PdbSearch search)
    : PeModule({id,
                search.path,
                {.code_segments = file->code_segments(), .is_readable = true, .holds_managed_code = true}},
               file),
      assembly_(file),
      search_(std::move(search)) {}

std::shared_ptr<ModuleNames> PrecompiledModule::open_names() const {
  return std::make_shared<PrecompiledNames>(*this, search_);
}

const ReadyToRun& PrecompiledModule::methods() const {
  if (!methods_) methods_.emplace(assembly_);
  return *methods_;
}

}  // namespace sampler::symbols
