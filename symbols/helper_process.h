#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "attach/clock.h"

namespace sampler::symbols {

// A copy of this process that answers requests, with bounded time and memory. Only one thread may use helpers.
// A few live at a time: one that was ended to make room starts again when it is next asked.
class HelperProcess {
 public:
  using Service = std::function<std::string(std::string_view request)>;

  // `start` runs in the copy. If no process can be made, it runs in this one.
  explicit HelperProcess(std::function<Service()> start, attach::Duration patience = std::chrono::seconds(60));
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() { end(); }

  // Lets `start` run while this process does something else.
  void warm_up();

  // None if the copy died, did not answer in time, or has been blocked for 2 s.
  std::optional<std::string> ask(std::string_view request);

  // What all helpers have used so far.
  static attach::Duration cpu_time();

 private:
  bool begin();
  void end();

  std::function<Service()> start_;
  attach::Duration patience_;
  Service in_this_process_;
  int id_ = 0;
  int socket_ = -1;
};

}  // namespace sampler::symbols
