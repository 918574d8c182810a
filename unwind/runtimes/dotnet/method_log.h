#pragma once

#include "symbols/clr/pdb_search.h"
#include "symbols/jit/code_table.h"
#include "unwind/runtimes/dotnet/nettrace.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// The methods that the JIT has compiled, from events in the order of their times.
class MethodLog {
 public:
  struct LoadedAssembly {
    std::string name;
    bool is_collectible = true;  // until it is known not to be
  };
  struct LoadedModule {
    std::string path;
    std::vector<std::uint8_t> pdb_id;
    std::shared_ptr<LoadedAssembly> assembly = std::make_shared<LoadedAssembly>();
    std::optional<symbols::LineFinder> lines;
  };
  struct Method {
    std::uint64_t id = 0;
    std::uint32_t token = 0;
    std::uint32_t flags = 0;
    std::string type;
    std::string name;
    std::shared_ptr<LoadedModule> module;
    std::vector<symbols::IlPlace> il_offsets;
    std::optional<symbols::JitModule::MethodId> named;

    bool may_be_unloaded() const;
  };
  using Entry = symbols::CodeTable<Method>::Entry;

  // A live process has files for its precompiled methods. A trace has only these events.
  enum class Precompiled : bool { skipped, kept };

  explicit MethodLog(const RuntimeContext& context, Precompiled precompiled = Precompiled::skipped)
      : context_(context), precompiled_(precompiled) {}

  // Before `listening_since`, other code may have been where a method is that can be freed.
  void add(const Event& event, attach::Time listening_since);
  void forget_before(attach::Time time) { table_.forget_before(time); }

  Entry* find(std::uint64_t address, attach::Time time) { return table_.find(address, time); }
  // `source` is from the process's memory, and may be null.
  Frame frame_in(Entry& entry, std::uint64_t address, const symbols::CodeSource* source = nullptr);

  const std::string& domain() const { return domain_; }

 private:
  void add_method(const Event& event, attach::Time listening_since);
  void add_il_offsets(const Event& event);
  void add_module(const Event& event);
  void add_assembly(const Event& event);
  const symbols::LineFinder& lines_of(LoadedModule& module) const;

  const RuntimeContext& context_;
  Precompiled precompiled_;
  symbols::CodeTable<Method> table_;
  // A rundown tells of a module after its methods, so each is made when it is first spoken of.
  std::unordered_map<std::uint64_t, std::shared_ptr<LoadedModule>> modules_;
  std::unordered_map<std::uint64_t, std::shared_ptr<LoadedAssembly>> assemblies_;
  std::unordered_map<std::uint64_t, std::uint64_t> last_compiled_;  // its address, by thread
  std::pair<std::uint64_t, std::vector<symbols::IlPlace>> next_in_rundown_;
  std::string domain_;
};

}  // namespace sampler::unwind::dotnet
