#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "attach/raw_sample.h"

namespace sampler::cli {

// Says what blocked threads wait on, in bounded time and memory: a server has no end of sockets and files.
class WaitNames {
 public:
  // "/var/log/app.log", "tcp 10.0.0.2:41830 -> 10.0.0.9:5432", "pipe"; empty if the call takes no descriptor.
  std::string object_of(const attach::WaitInfo& wait_info, const attach::Process& process);

  void forget() { named_.clear(); }

 private:
  std::string describe_socket(const std::string& link, const attach::Process& process);

  std::unordered_map<std::string, std::string> sockets_;
  std::unordered_set<std::string> named_;
  attach::Time paid_until_;
};

}  // namespace sampler::cli
