#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "attach/process.h"
#include "symbols/module.h"

namespace sampler::symbols {

// Stands for all code that comes from no file. Its addresses are those of the process.
constexpr ModuleId anonymous_code = 0;

// Every module of a recording, each opened once however many processes map it.
class ModuleSet {
 public:
  // `debug_folders` are searched for debug files before the system's.
  explicit ModuleSet(std::vector<std::string> debug_folders = {});

  // The module that an executable region shows. It stays readable after the process has gone.
  Module& open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region);

  Module& operator[](ModuleId id) const { return *modules_[id]; }

 private:
  std::vector<std::string> debug_folders_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::unordered_map<std::string, Module*> by_identity_;
};

}  // namespace sampler::symbols
