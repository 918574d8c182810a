#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "attach/base/clock.h"
#include "attach/base/file_bytes.h"

namespace sampler::attach {

// A stream to a socket of the target's. Nothing here blocks but `wait_for_any`.
class Connection {
 public:
  explicit Connection(int handle) : handle_(handle) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // False unless all of it was taken at once, as a short message is.
  bool send(Bytes message) const;

  // Appends some of what has arrived. False once the other end has closed and all is read.
  bool receive(std::vector<std::uint8_t>& into) const;

  // Until one of them has something to receive, or the time is up.
  static void wait_for_any(std::span<const Connection* const> connections, Duration most);

 private:
  int handle_;
};

}  // namespace sampler::attach
