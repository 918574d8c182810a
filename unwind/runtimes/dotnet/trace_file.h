#pragma once

#include <functional>

#include "unwind/runtimes/dotnet/nettrace.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// A stack from the runtime's own profiler, which stops every managed thread, running or not.
struct ThreadSample {
  attach::ThreadId thread = 0;
  attach::Time start;
  attach::Time end;
  Frames frames;
  WalkEnd walk_end = WalkEnd::root;
  bool is_waiting = false;
};

// A `.nettrace` file. The names of its methods are at its end.
class TraceFile {
 public:
  static bool is_one(attach::Bytes file);

  // `spend` is told of the memory that is needed. Throws attach::Error.
  TraceFile(attach::Bytes file, symbols::ModuleSet& modules, std::function<void(std::uint64_t)> spend);

  const NettraceReader::Start& start() const { return start_; }
  attach::Time end() const { return events_.empty() ? start_.time : std::max(events_.back().time, start_.time); }
  const std::string& program() const { return program_; }
  // Each is a sentence.
  const std::vector<std::string>& warnings() const { return warnings_; }

  RuntimeReport read(const std::function<void(ThreadSample)>& take_sample,
                     const std::function<void(StackedEvent)>& take_event);

 private:
  void read_description(const Event& event);

  RuntimeContext context_;
  std::function<void(std::uint64_t)> spend_;
  NettraceReader::Start start_;
  std::vector<Event> events_;
  std::string program_;
  std::vector<std::string> warnings_;
  RuntimeReport report_;
};

}  // namespace sampler::unwind::dotnet
