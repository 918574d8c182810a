#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "attach/target/connection.h"
#include "attach/target/process.h"

namespace sampler::unwind::dotnet {

// The commands of the runtime's diagnostics socket. Each takes a connection of its own, and throws attach::Error
// or `Closed`.
class DiagnosticsSocket {
 public:
  enum class Rundown : std::uint8_t { none, methods, methods_and_lines };
  struct Subscription {
    std::uint64_t keywords = 0;
    std::uint32_t level = 0;
    Rundown rundown = Rundown::none;
    bool has_stacks = false;
  };
  struct Stream {
    std::uint64_t id = 0;
    std::unique_ptr<attach::Connection> connection;
    std::vector<std::uint8_t> received;
  };

  // The runtime has closed the connection, as it does when it exits.
  struct Closed {};
  // Waits briefly for something to come through the connection. It may throw.
  using Wait = std::function<void(const attach::Connection&)>;

  explicit DiagnosticsSocket(const attach::Process& process);

  Stream start(const Subscription& subscription, const Wait& wait);

  // Does not wait for the answer, which comes only once the stream has been read. Keep the connection until then.
  std::unique_ptr<attach::Connection> stop(std::uint64_t stream) const;

 private:
  std::unique_ptr<attach::Connection> send(std::uint8_t command, const std::vector<std::uint8_t>& payload) const;

  const attach::Process& process_;
  std::string path_;
  bool knows_newer_command_ = true;
};

}  // namespace sampler::unwind::dotnet
