#include "output/profile/allowance.h"

#include <fmt/core.h>

#include "output/base/error.h"
#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

std::uint64_t allowed_for(std::uint64_t file_size) { return (256U << 20) + 200 * file_size; }

}  // namespace

Allowance::Allowance(std::uint64_t file_size) : file_size_(file_size), left_(allowed_for(file_size)) {}

void Allowance::require(std::uint64_t bytes) const {
  if (bytes <= left_) return;
  throw Error(fmt::format("it expands to more than {} MB, which is the limit for a file of {}",
                          format_count(allowed_for(file_size_) >> 20, ""), format_count(file_size_, "byte")),
              "the limit grows with the file: if it is packed, unpack it first; else record for a shorter time");
}

}  // namespace sampler::output
