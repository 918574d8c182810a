#pragma once

#include <map>
#include <string>

#include "attach/base/clock.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// As the kernel spells it; empty if it is closed.
std::string read_descriptor(const LinuxProcess& process, int fd);

// The kernel takes some 10 ms to list all sockets, so a listing serves many look-ups, for up to a second.
class SocketTables {
 public:
  // "tcp 10.0.0.2:41830 -> 10.0.0.9:5432" for "socket:[8812]".
  std::optional<std::string> addresses_of(const LinuxProcess& process, std::string_view descriptor);

 private:
  std::optional<std::string> find(const std::string& protocol, std::string_view inode) const;

  std::map<std::string, std::string> tables_;  // by protocol; inodes differ across network namespaces too
  Time expiry_;
};

}  // namespace sampler::attach
