#pragma once

#include <string>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"

namespace sampler::symbols {

// The files inside a .NET program that was published as one.
class Bundle {
 public:
  struct Entry : AddressRange {  // its place in the bundle
    std::string path;            // as if it lay beside the program
    std::uint64_t size = 0;      // after unpacking
    bool is_packed = false;
  };

  // It has no entries if `file` is anything else.
  Bundle(attach::FileBytes file, const std::string& path);

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* entry_at(std::uint64_t file_offset) const { return find_holder(entries_, file_offset); }

  // Empty if it is damaged.
  attach::FileBytes open(const Entry& entry) const;

 private:
  attach::FileBytes file_;
  std::vector<Entry> entries_;
};

}  // namespace sampler::symbols
