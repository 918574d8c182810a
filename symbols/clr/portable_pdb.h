#pragma once

#include <functional>
#include <optional>
#include <string>

#include "symbols/clr/metadata.h"
#include "symbols/pe/pe_file.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

// The files and lines of an assembly's methods.
class PortablePdb {
 public:
  explicit PortablePdb(attach::FileBytes file) : file_(std::move(file)), metadata_(file_.bytes) {
    file_.keep_for_helper(false);
  }

  Bytes id() const { return metadata_.pdb_id(); }

  // Gives `source` its file and first line, and its line too if the offset in the method's IL is known.
  void locate(std::uint32_t method, std::optional<std::uint32_t> il_offset, SourceFrame& source) const;

 private:
  std::string document_name(std::uint32_t row) const;

  attach::FileBytes file_;
  Metadata metadata_;
};

// Where to look for the PDB of the assembly at `path`.
struct PdbSearch {
  std::string path;
  std::function<attach::FileBytes(const std::string&)> open_own_file;  // of the target
  std::vector<std::string> folders;

  // Inside `assembly`, which may be null; beside it; then in the folders. Only one with this id will do.
  std::optional<PortablePdb> find(const PeFile* assembly, Bytes id) const;
};

// The id of the PDB that was built with it; empty if there was none.
Bytes pdb_id_of(const PeFile& assembly);

}  // namespace sampler::symbols
