#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "symbols/module.h"

namespace sampler::unwind {

// What a managed runtime does for its program. Where one is part of another, the later in this list counts.
enum class Activity : std::uint8_t { none, allocation, monitors, loading, exceptions, tracing, jit, gc };

constexpr std::string_view name_of(Activity activity) {
  return std::array{"none", "allocation", "monitors", "loading", "exceptions", "tracing", "jit", "gc"}.at(
      static_cast<std::size_t>(activity));
}

// A place in a piece of code. Not an address: those are reused, and differ from process to process.
// For a caller, `offset` lies inside its call instruction, as the return address may be in the next function.
struct Frame {
  symbols::ModuleId code = 0;
  std::optional<Activity> activity;  // only of a runtime's own code; it stands in for a name that is missing
  std::uint64_t offset = 0;

  constexpr Frame(symbols::ModuleId module = 0, std::uint64_t place = 0) : code(module), offset(place) {}

  bool is_at(const Frame& other) const { return code == other.code && offset == other.offset; }
  auto operator<=>(const Frame&) const = default;
};

struct FrameHash {
  std::size_t operator()(const Frame& frame) const noexcept {
    return (frame.offset ^ std::uint64_t{frame.code} << 44) * 0x9e3779b97f4a7c15U >> 16;
  }
};

// Leaf first.
using Frames = std::vector<Frame>;

enum class WalkEnd : std::uint8_t {
  root,
  no_unwind_info,
  missing_register,
  outside_snapshot,
  bad_return_address,
  unknown_code,
  no_progress,
  too_deep,
  truncated_by_system,
  runtime_unread,
  truncated_by_runtime,
};

constexpr std::string_view describe(WalkEnd end) {
  switch (end) {
    case WalkEnd::root: return "complete";
    case WalkEnd::no_unwind_info: return "no unwind information";
    case WalkEnd::missing_register: return "a register is not known";
    case WalkEnd::outside_snapshot:
      return "beyond the copied stack (at most 8 MB, or from a perf event 63 KB, and 256 KB with BPF)";
    case WalkEnd::bad_return_address: return "no valid return address";
    case WalkEnd::unknown_code: return "code that was being mapped or unmapped";
    case WalkEnd::no_progress: return "the stack loops";
    case WalkEnd::truncated_by_system: return "Windows truncated the stack";
    case WalkEnd::runtime_unread: return "the runtime's frames could not be read";
    case WalkEnd::truncated_by_runtime: return "the runtime keeps 100 frames";
    case WalkEnd::too_deep: break;
  }
  return "past the limit on frames";
}

}  // namespace sampler::unwind
