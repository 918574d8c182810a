#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "attach/base/error.h"
#include "unwind/runtimes/dotnet/diagnostics_socket.h"
#include "unwind/runtimes/dotnet/nettrace.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// Receives a runtime's events on a thread of its own. The runtime holds locks while it writes a rundown, and at
// its exit waits until all is written, so reading must never wait for other work.
class EventPipe {
 public:
  struct News {
    std::vector<Event> events;  // in the order of their times, which are by our clock
    attach::Time known_until = attach::Time::min();
    attach::Time listening_since = attach::Time::max();
    std::uint64_t lost = 0;
    std::optional<attach::Error> failure;
    bool lacks_rundown = false;
  };

  EventPipe(std::shared_ptr<const attach::Process> process, const RuntimeOptions& options);
  EventPipe(const EventPipe&) = delete;
  EventPipe& operator=(const EventPipe&) = delete;
  ~EventPipe();

  // Has the sessions ended. `known_until` reaches the end of time when they are.
  void stop() { is_stopping_ = true; }

  News take_news();

 private:
  struct Session {
    DiagnosticsSocket::Stream stream;
    attach::Time opened;
    NettraceReader reader;
    std::unique_ptr<attach::Connection> stop_command;
  };

  bool wait_for_start() const;
  void listen();
  Session& open(DiagnosticsSocket& socket, const DiagnosticsSocket::Subscription& subscription);
  void close(const DiagnosticsSocket& socket, std::vector<Session*> sessions, attach::Duration patience);
  void receive();
  void read(Session& session);

  std::shared_ptr<const attach::Process> process_;
  RuntimeOptions options_;
  std::atomic<bool> is_stopping_ = false;
  std::list<Session> sessions_;

  std::mutex mutex_;
  News news_;
  std::size_t waiting_bytes_ = 0;
  attach::Time rundown_end_ = attach::Time::max();

  std::thread thread_;
};

}  // namespace sampler::unwind::dotnet
