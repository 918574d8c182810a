#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "attach/base/paths.h"
#include "symbols/address_range.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

// Never used again for another file.
using ModuleId = std::uint32_t;

// Stands for all code that comes from no file. Its addresses are those of the process.
constexpr ModuleId anonymous_code = 0;
// The same code, once a runtime has spoken of it.
constexpr ModuleId jit_code = 1;

// Where a part of a file lies among the file's own addresses.
struct Segment : AddressRange {
  std::uint64_t file_offset = 0;
};

// What a file's headers say of it.
struct ModuleHeaders {
  std::string build_id;
  std::vector<Segment> code_segments;
  bool is_readable = false;
  bool is_for_windows = false;
  bool holds_managed_code = false;
};

// Which file of code this is. It reads nothing, and any thread may use it.
class ModuleIdentity {
 public:
  ModuleIdentity(ModuleId id, std::string path, ModuleHeaders headers = {})
      : id_(id), path_(std::move(path)), headers_(std::move(headers)) {}

  ModuleId id() const { return id_; }
  const std::string& path() const { return path_; }
  std::string_view file_name() const { return attach::file_name_of(path_); }
  const std::string& build_id() const { return headers_.build_id; }
  const std::vector<Segment>& code_segments() const { return headers_.code_segments; }
  bool is_readable() const { return headers_.is_readable; }
  bool is_for_windows() const { return headers_.is_for_windows; }
  bool holds_managed_code() const { return headers_.holds_managed_code; }

  // Native, unless it is the kernel or a managed runtime has claimed it. All copies of an identity see a change.
  CodeKind kind() const { return *kind_; }
  void set_kind(CodeKind kind) { *kind_ = kind; }

 private:
  ModuleId id_;
  std::string path_;
  ModuleHeaders headers_;
  std::shared_ptr<std::atomic<CodeKind>> kind_ = std::make_shared<std::atomic<CodeKind>>(CodeKind::native);
};

}  // namespace sampler::symbols
