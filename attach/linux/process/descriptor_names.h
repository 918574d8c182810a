#pragma once

#include <string>

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// As the kernel spells it; empty if it is closed.
std::string read_descriptor(const LinuxProcess& process, int fd);

std::optional<std::string> socket_addresses(const LinuxProcess& process, std::string_view descriptor);

// What is behind a descriptor: "/var/log/app.log", "pipe:[8812]", "tcp 10.0.0.2:41830 -> 10.0.0.9:5432".
std::string describe_descriptor(const LinuxProcess& process, int fd);

}  // namespace sampler::attach
