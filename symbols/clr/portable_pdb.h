#pragma once

#include <optional>
#include <string>

#include "symbols/clr/metadata.h"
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

}  // namespace sampler::symbols
