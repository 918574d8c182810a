#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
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
  // For a helper process. It maps the same file by this O_PATH descriptor, which only Linux has, or else gets a
  // copy.
  std::shared_ptr<const int> descriptor;
  std::size_t fingerprint = 0;  // from when it was opened; 0 if none was taken

  explicit operator bool() const { return !bytes.empty(); }

  // Of its size and both its ends, where a program has its build id and its table of sections.
  std::size_t take_fingerprint() const {
    constexpr std::size_t end_size = 4096;
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const std::hash<std::string_view> hash;
    return hash(text.substr(0, end_size)) + 31 * hash(text.substr(text.size() - std::min(text.size(), end_size))) +
           text.size();
  }

  // A mapping shows what was written to its file since.
  bool is_written_over() const { return fingerprint != 0 && fingerprint != take_fingerprint(); }

  // Call it once the file is opened, with whether a helper process will need it.
  void keep_for_helper(bool is_needed) {
    fingerprint = take_fingerprint();
    if (!is_needed) descriptor.reset();
  }

  static FileBytes from_copy(std::vector<std::uint8_t> copy) {
    const auto owner = std::make_shared<const std::vector<std::uint8_t>>(std::move(copy));
    return {*owner, {}, owner};
  }
};

// Empty unless `path` is a regular file that can be read.
FileBytes open_file(const std::string& path);

}  // namespace sampler::attach
