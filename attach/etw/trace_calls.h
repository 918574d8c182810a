#pragma once

#include <functional>

#include "attach/etw/event.h"

namespace sampler::attach::etw {

struct Losses {
  std::uint64_t events = 0;
  std::uint64_t buffers = 0;  // of any number of events each
};

// Windows' calls for a live session, with no logic of their own. Each throws Error.
class TraceCalls {
 public:
  virtual ~TraceCalls() = default;

  // Takes the right to profile, and a lock that one sampler holds at a time, for as long as this lives.
  virtual void claim() = 0;
  virtual std::vector<std::string> session_names() = 0;

  // It is one for the whole machine.
  virtual Duration interval() = 0;
  virtual void set_interval(Duration interval) = 0;

  // A kernel session in real time, with processes, threads and images.
  virtual void start(const std::string& name) = 0;
  virtual void start_sampling() = 0;
  // In one process, or else in all.
  virtual void enable(Provider provider, std::uint64_t keywords, std::optional<ProcessId> process) = 0;
  virtual Losses losses() = 0;
  // Any session.
  virtual void stop(const std::string& name) = 0;

  virtual void open() = 0;
  // On a thread of its own. Returns once the session has stopped and all is delivered, or after `close`.
  virtual void consume(const std::function<void(Event)>& take) = 0;

  // These do not throw.
  virtual void close() = 0;
  // A command that `run` started waits for this.
  virtual void let_start(const Process& target) = 0;
  virtual Stamp now() = 0;
  virtual std::int64_t frequency() = 0;
  // What to do if this program crashes; null for nothing.
  virtual void on_crash(std::function<void()> action) = 0;
};

}  // namespace sampler::attach::etw
