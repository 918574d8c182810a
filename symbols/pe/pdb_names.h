#pragma once

#include "symbols/debug_places.h"
#include "symbols/pe/pe_file.h"

// What only Windows can do.
namespace sampler::symbols {

class PdbNames {
 public:
  virtual ~PdbNames() = default;
  // The innermost inlined call first. None unless a function is known to hold the address.
  virtual std::vector<SourceFrame> frames_at(std::uint64_t address,
                                             std::optional<std::uint64_t> function_start) = 0;
  virtual bool has_lines() const = 0;
};

// Null if there is no PDB of this very build. Says in `problems` which were refused.
std::unique_ptr<PdbNames> open_pdb(const PeFile& image, const ModuleLocation& where,
                                   std::vector<std::string>& problems);

// "?sum@Cart@@QEAAHXZ" becomes "Cart::sum".
std::string without_decoration(const std::string& name);

}  // namespace sampler::symbols
