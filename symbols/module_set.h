#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "attach/target/process.h"
#include "symbols/clr/bundle.h"
#include "symbols/module.h"

namespace sampler::symbols {

class JitModule;
class PeFile;
struct DebugPlaces;
struct PdbSearch;

// Every module of a recording, each opened once however many processes map it. One thread owns it.
class ModuleSet {
 public:
  // The most at a time. Further files count as anonymous code.
  static constexpr std::size_t most_modules = 10'000;

  // `debug_folders` are searched for debug files before the system's.
  explicit ModuleSet(std::vector<std::string> debug_folders = {});

  // The module that an executable region shows. It stays readable after the process has gone.
  Module& open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region);

  // An assembly of the `program` that has no file of its own. Null if there is no room.
  Module* open_unpacked(const std::shared_ptr<const attach::Process>& process, const Module& program,
                        const std::shared_ptr<const PeFile>& assembly);

  // A module that was recorded elsewhere, from whatever file here has its build id.
  Module& open_recorded(const std::string& path, const std::string& build_id);

  // Modules that are open already find it when they `look_again`.
  void add_debug_file(const std::string& build_id, const std::string& path);

  // Closes the other files. One that is mapped again later gets a new id.
  void forget_all_but(const std::unordered_set<ModuleId>& kept);

  // Holds the methods of all JITs.
  JitModule& jit() const { return *jit_; }

  PdbSearch pdb_search(const std::shared_ptr<const attach::Process>& process, const std::string& path) const;

  Module& operator[](ModuleId id) const { return *modules_.at(id); }
  bool is_full() const { return modules_.size() > most_modules; }

 private:
  std::unique_ptr<Module> make_module(const std::shared_ptr<const attach::Process>& process,
                                      const attach::Region& region, attach::FileBytes file) const;
  Module& part_of(Module& whole, const std::shared_ptr<const attach::Process>& process,
                  const attach::Region& region);
  Module& keep(std::unique_ptr<Module> module);

  std::shared_ptr<DebugPlaces> places_;
  std::unordered_map<ModuleId, std::unique_ptr<Module>> modules_;
  ModuleId next_id_ = 0;
  JitModule* jit_ = nullptr;
  std::unordered_map<std::string, Module*> by_identity_;
  std::unordered_map<ModuleId, Bundle> bundles_;
};

}  // namespace sampler::symbols
