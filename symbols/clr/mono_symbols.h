#pragma once

#include <optional>

#include "symbols/byte_reader.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

// The files and lines in the `.mdb` file that `mcs -debug` writes.
class MonoSymbols {
 public:
  explicit MonoSymbols(attach::FileBytes file);

  // That of the module which it was built with; empty if it is not such a file.
  Bytes id() const { return module_id_; }

  void locate(std::uint32_t method, std::optional<std::uint32_t> il_offset, SourceFrame& source) const;

 private:
  std::string file_name(std::uint32_t index) const;

  attach::FileBytes file_;
  Bytes module_id_;
  Bytes sources_;
  Bytes methods_;
};

}  // namespace sampler::symbols
