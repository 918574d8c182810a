#pragma once

#include <array>
#include <optional>
#include <string>

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// A client polls its connection and perhaps a pipe or two that can wake it. More than this is an event loop.
constexpr std::size_t most_polled = 3;

struct PolledSocket {
  int fd = 0;
  std::string link;  // "socket:[8812]"
};

// None unless the call is a `poll` or a `select`, and exactly one of its descriptors is a socket.
std::optional<PolledSocket> polled_socket(const LinuxProcess& process, long call,
                                          const std::array<std::uint64_t, 6>& arguments);

}  // namespace sampler::attach
