#pragma once

#include <cstdint>
#include <string_view>

namespace sampler::attach {

// Why a thread must not be stopped.
enum class StopHazard : std::uint8_t {
  shortened_call,
  fragile_call,
  harmful_filter,
  unread_filter,
  real_time,
  fragile_wait,
  kernel_worker,
  program_is_32_bit,
  needed_by_sampler
};

// By --force-stops.
constexpr bool can_be_overridden(StopHazard hazard) {
  return hazard != StopHazard::fragile_wait && hazard != StopHazard::kernel_worker &&
         hazard != StopHazard::program_is_32_bit;
}

constexpr std::string_view describe(StopHazard hazard) {
  switch (hazard) {
    case StopHazard::shortened_call: return "an earlier stop may have truncated a system call of the process";
    case StopHazard::fragile_call: return "it makes a system call that a stop could truncate";
    case StopHazard::harmful_filter:
      return "its seccomp filter may reject a restarted system call, or have it made twice";
    case StopHazard::unread_filter: return "it has a seccomp filter, which only root outside a container can check";
    case StopHazard::fragile_wait: return "its stack needs a register, and a stop could disturb its wait";
    case StopHazard::kernel_worker:
      return "it is a worker of the kernel, as for io_uring, and has no stack to show";
    case StopHazard::program_is_32_bit: return "it has started a 32-bit program, which sampler cannot read";
    case StopHazard::needed_by_sampler:
      return "sampler depends on its process, as on a terminal or a file system's server";
    case StopHazard::real_time: break;
  }
  return "it has real-time priority";
}

}  // namespace sampler::attach
