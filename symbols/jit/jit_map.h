#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"
#include "symbols/address_range.h"

// The two files in which a JIT tells perf of its code.
namespace sampler::symbols {

// What only a jitdump has. Offsets are from the start of the code, so they hold when it moves.
struct JitDetails {
  struct Line {
    std::uint64_t start = 0;
    std::uint32_t number = 0;
    std::uint32_t file = 0;
  };

  std::vector<Line> lines;
  std::vector<std::string> files;
  std::vector<std::uint8_t> eh_frame;  // written as if it followed the code, at the next multiple of 8
};

struct JitRecord : AddressRange {
  std::string_view name;
  std::optional<attach::Time> time;
  std::optional<std::uint64_t> moved_from;  // then it has no name or details of its own
  std::shared_ptr<const JitDetails> details;
};

// Reads a file piece by piece, as it grows.
class JitMapReader {
 public:
  using Take = std::function<void(const JitRecord&)>;

  virtual ~JitMapReader() = default;

  // Removes from `pending` what it has used. A record that is not yet whole stays there.
  virtual void read(std::string& pending, const Take& take) = 0;

  // Records that made no sense.
  std::uint64_t rejected = 0;
};

std::unique_ptr<JitMapReader> perf_map_reader();
std::unique_ptr<JitMapReader> jitdump_reader();

// No method is larger.
constexpr std::uint64_t largest_jit_code = 1U << 30;

}  // namespace sampler::symbols
