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
    if (!lines_) lines_ = search_.find(code_.assembly());
    if (!*lines_) return naming;
    const CodeSource source = {{{method->row, *lines_}}, code_.methods().il_places(*method)};
    source(static_cast<std::uint32_t>(address - code_.function(method->first_function).start), naming.frames);
    return naming;
  }

 private:
  PrecompiledModule code_;
  PdbSearch search_;
  std::optional<LineFinder> lines_;
};

std::vector<Segment> moved_by(std::vector<Segment> segments, std::uint64_t distance) {
  for (Segment& segment : segments) segment.file_offset += distance;
  return segments;
}

}  // namespace

PrecompiledModule::PrecompiledModule(ModuleId id, const std::shared_ptr<const PeFile>& file, PdbSearch search,
                                     std::uint64_t file_offset)
    : PeModule({id,
                search.path,
                {.code_segments = moved_by(file->code_segments(), file_offset),
                 .is_readable = true,
                 .holds_managed_code = true}},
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
