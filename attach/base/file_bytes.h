#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sampler::attach {

using Bytes = std::span<const std::uint8_t>;

// The read-only contents of a file, or of an image copied from memory. They outlive the file's name and the target.
// If the file shrinks meanwhile, the lost part reads as zeros.
struct FileBytes {
  Bytes bytes;
  std::string identity;  // equal for two openings of one unchanged file; empty for a copy
  std::shared_ptr<const void> owner;
  // Linux only: an O_PATH descriptor, by which a helper process maps the same file. Without one it gets a copy.
  std::shared_ptr<const int> descriptor;

  explicit operator bool() const { return !bytes.empty(); }

  static FileBytes from_copy(std::vector<std::uint8_t> copy) {
    const auto owner = std::make_shared<const std::vector<std::uint8_t>>(std::move(copy));
    return {*owner, {}, owner};
  }
};

// Empty unless `path` is a regular file that can be read.
FileBytes open_file(const std::string& path);

}  // namespace sampler::attach
