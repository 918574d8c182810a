#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbols/address_space.h"

namespace sampler::unwind::go {

// Where the runtime keeps its goroutines. All of it is read from the program itself, so no version is assumed. The
// offsets are named after the fields.
struct Layout {
  static constexpr std::uint64_t largest_offset = 4096;

  struct G {
    std::uint64_t stack, m, sp, pc, lr, self, status, id, wait_reason, tracking_seq, go_pc, start_pc, waiting;
  };
  struct M {
    std::uint64_t procid, curg;
  };
  struct Sudog {
    std::uint64_t g, element, channel, wait_link;
  };

  G g{};
  M m{};
  Sudog sudog{};
  std::uint64_t element_type = 0;  // in an `hchan`

  std::uint64_t allgs = 0;
  std::vector<std::string> wait_reasons;
  std::uint64_t module_data = 0;
  symbols::AddressRange types;
  std::uint64_t known_wrapper = 0;  // a function that Go marks as a wrapper
};

// If there is none, `missing` says what was not found.
std::optional<Layout> find_layout(const attach::Process& process, const symbols::MappedCode& code,
                                  std::string& missing);

}  // namespace sampler::unwind::go
