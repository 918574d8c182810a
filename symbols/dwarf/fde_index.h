#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"

namespace sampler::symbols {

// `.eh_frame` or `.debug_frame`.
struct FrameSection {
  Bytes bytes;
  std::uint64_t address = 0;
  bool is_eh_frame = true;
};

// The unwind record of one function, with the common record that it builds on.
struct Fde : AddressRange {
  Bytes cie;
  Bytes record;
  std::uint64_t record_address = 0;
  bool is_eh_frame = true;
  bool is_signal_frame = false;
};

// Finds the record for an address. libdwarf would read and keep every record of the file to do that.
class FdeIndex {
 public:
  FdeIndex() = default;

  // Uses the linker's sorted table, `.eh_frame_hdr`. `loaded_at` gives the file's bytes from an address on.
  static std::optional<FdeIndex> from_header(std::uint64_t address,
                                             const std::function<Bytes(std::uint64_t)>& loaded_at);
  static FdeIndex from_scan(FrameSection section);

  std::optional<Fde> find(std::uint64_t address) const;

  // From the end of the function below `address` to the start of the one above.
  AddressRange gap_around(std::uint64_t address) const;

 private:
  struct Entry {
    std::uint64_t start = 0;
    std::uint64_t offset = 0;
  };

  std::size_t size() const { return scanned_.size() + table_.size() / 8; }
  Entry entry(std::size_t index) const;
  std::size_t count_up_to(std::uint64_t address) const;

  FrameSection section_;
  std::vector<Entry> scanned_;
  Bytes table_;
  std::uint64_t table_base_ = 0;
};

}  // namespace sampler::symbols
