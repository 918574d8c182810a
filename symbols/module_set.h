#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "attach/process.h"
#include "symbols/module.h"

namespace sampler::symbols {

class JitModule;
struct DebugPlaces;
struct PdbSearch;

// Stands for all code that comes from no file. Its addresses are those of the process.
constexpr ModuleId anonymous_code = 0;
// The same code, once a runtime has spoken of it.
constexpr ModuleId jit_code = 1;

// Every module of a recording, each opened once however many processes map it.
class ModuleSet {
 public:
  // Further files count as anonymous code.
  static constexpr std::size_t most_modules = 10'000;

  // `debug_folders` are searched for debug files before the system's.
  explicit ModuleSet(std::vector<std::string> debug_folders = {});

  // The module that an executable region shows. It stays readable after the process has gone.
  Module& open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region);

  // A module that was recorded elsewhere, from whatever file here has its build id.
  Module& open_recorded(const std::string& path, const std::string& build_id);

  // Modules that are open already find it when they `look_again`.
  void add_debug_file(const std::string& build_id, const std::string& path);

  // Holds the methods of all JITs.
  JitModule& jit() const { return *jit_; }

  PdbSearch pdb_search(const std::shared_ptr<const attach::Process>& process, const std::string& path) const;

  Module& operator[](ModuleId id) const { return *modules_[id]; }
  bool is_full() const { return modules_.size() > most_modules; }

 private:
  std::unique_ptr<Module> make_module(const std::shared_ptr<const attach::Process>& process,
                                      const attach::Region& region, attach::FileBytes file) const;
  ModuleId next_id() const { return static_cast<ModuleId>(modules_.size()); }

  std::shared_ptr<DebugPlaces> places_;
  std::vector<std::unique_ptr<Module>> modules_;
  JitModule* jit_ = nullptr;
  std::unordered_map<std::string, Module*> by_identity_;
};

}  // namespace sampler::symbols
