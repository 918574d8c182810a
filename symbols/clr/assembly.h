#pragma once

#include <string>

#include "symbols/clr/metadata.h"
#include "symbols/pe/pe_file.h"

namespace sampler::symbols {

// The names in a managed PE file. Types are spelled as the runtime does: "Shop.Cart`1+Line".
class Assembly {
 public:
  explicit Assembly(std::shared_ptr<const PeFile> file);

  const PeFile& file() const { return *file_; }
  const Metadata& metadata() const { return metadata_; }
  std::string_view name() const { return metadata_.text(Metadata::assembly, 1, 7); }

  std::string_view method_name(std::uint32_t method) const {
    return metadata_.text(Metadata::method_def, method, 3);
  }
  // The row of the type that defines it; 0 if there is no such method.
  std::uint32_t owner_of(std::uint32_t method) const;

  // `table` is `type_def` or `type_ref`.
  std::string type_name(Metadata::Table table, std::uint32_t row) const;

 private:
  std::uint32_t outer_type(Metadata::Table table, std::uint32_t row) const;

  std::shared_ptr<const PeFile> file_;
  Metadata metadata_;
};

}  // namespace sampler::symbols
