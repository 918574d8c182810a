#pragma once

#include <memory>
#include <span>
#include <vector>

#include "attach/target/process.h"
#include "symbols/module_set.h"

namespace sampler::symbols {

// Addresses of a process that show one module's code.
struct MappedCode : AddressRange {
  Module* module = nullptr;
  std::uint64_t bias = 0;  // an address in the process, less the same in the module
};

// The code of one process at one moment.
class AddressSpace {
 public:
  AddressSpace() = default;
  explicit AddressSpace(std::vector<MappedCode> code) : code_(std::move(code)) {}

  // Opens the modules of `regions`. What `earlier` knew of a region that has not changed is kept.
  AddressSpace(std::shared_ptr<const attach::Process> process, attach::MemoryMap regions, ModuleSet& modules,
               const AddressSpace& earlier = {});

  const MappedCode* find(std::uint64_t address) const { return find_holder(code_, address); }

  template <typename Predicate>
  const MappedCode* find_module(const Predicate& is_wanted) const {
    for (const MappedCode& code : code_) {
      if (code.module->id() != anonymous_code && is_wanted(*code.module)) return &code;
    }
    return nullptr;
  }

  // False once that code is gone, as after `exec`.
  bool still_has(const MappedCode& earlier) const {
    const MappedCode* now = find(earlier.start);
    return now != nullptr && now->module == earlier.module;
  }

  const std::vector<MappedCode>& code() const { return code_; }
  bool has_generated_code() const;
  bool is_shared_code(std::uint64_t address) const {
    const attach::Region* region = attach::find_region(regions_, address);
    return region != nullptr && region->is_shared_code;
  }

  // For code that no file holds. False unless all of it could be read.
  bool read_live_code(std::uint64_t address, std::span<std::uint8_t> into) const {
    return process_ && process_->read_memory(address, into) == into.size();
  }

 private:
  void add_new(const attach::Region& region, ModuleSet& modules);
  bool add_unpacked_assembly(const attach::Region& region, ModuleSet& modules);
  const attach::MemoryMap& mapped_files();

  std::shared_ptr<const attach::Process> process_;
  attach::MemoryMap regions_;
  std::vector<MappedCode> code_;
  std::shared_ptr<const attach::MemoryMap> mapped_files_;  // read on need, and again once a file has brought code
};

}  // namespace sampler::symbols
