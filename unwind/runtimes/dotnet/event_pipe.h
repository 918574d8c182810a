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
    attach::Time listening_since = attach::Time::max();  // to events about methods
    bool has_listened = false;                           // to the others that were asked for
    attach::Duration delay{};                            // before that, if it was long
    bool is_silent = false;                              // so samples do not wait for events
    std::uint64_t lost = 0;
    std::optional<attach::Error> failure;
    bool lacks_rundown = false;
  };

  EventPipe(std::shared_ptr<const attach::Process> process, const RuntimeOptions& options, unsigned major_version);
  EventPipe(const EventPipe&) = delete;
  EventPipe& operator=(const EventPipe&) = delete;
  ~EventPipe();

  // Has the sessions ended. `known_until` reaches the end of time when they are.
  void stop() { is_stopping_ = true; }

  // The runtime may answer only after a collection, which is not worth waiting for.
  void expect_silence() { expects_silence_ = true; }

  News take_news();

 private:
  struct Session {
    DiagnosticsSocket::Stream stream;
    attach::Time requested;
    attach::Time opened;
    NettraceReader reader;
    std::unique_ptr<attach::Connection> stop_command;
    std::uint64_t received = 0;
  };

  void run();
  bool wait_for_assemblies(std::size_t count);
  void listen();
  Session& open(DiagnosticsSocket& socket, const DiagnosticsSocket::Subscription& subscription);
  bool close(const DiagnosticsSocket& socket, std::vector<Session*> sessions, attach::Duration patience);
  bool gives_up_after(attach::Duration patience) const;
  void receive(const attach::Connection* also = nullptr);
  void read(Session& session);

  std::shared_ptr<const attach::Process> process_;
  RuntimeOptions options_;
  unsigned major_version_;
  std::atomic<attach::Time>
      silent_since_;  // since the last request or answer; the end of time if nothing is awaited
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> expects_silence_ = false;
  std::list<Session> sessions_;

  std::mutex mutex_;
  News news_;
  std::size_t waiting_bytes_ = 0;
  attach::Time rundown_end_ = attach::Time::max();

  std::thread thread_;
};

}  // namespace sampler::unwind::dotnet
