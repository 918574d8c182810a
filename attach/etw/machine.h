#pragma once

#include <unordered_map>

#include "attach/etw/event.h"
#include "attach/etw/traced_process.h"

namespace sampler::attach::etw {

// Which processes to keep. With no target, all.
struct Scope {
  std::optional<ProcessId> target;
  bool children = false;
};

// Ids are used again, so a sample holds on to these objects, which later events may still tell more of.
struct KnownProcess {
  std::shared_ptr<TracedProcess> process;
  std::string name;
  bool is_wanted = false;
  Time ended = Time::max();
  ImageLog images;
};

struct KnownThread {
  ThreadId id = 0;
  std::shared_ptr<KnownProcess> process;  // null until an event says whose it is
  std::string name;
  Time ended = Time::max();
  std::shared_ptr<Feedback::ForThread> feedback = std::make_shared<Feedback::ForThread>();
  std::shared_ptr<const ThreadLabel> label;
};

// The processes, threads and images that events tell of. What is first heard of in a rundown, or when it ends, was
// there from the start.
class Machine {
 public:
  explicit Machine(const Scope& scope) : scope_(scope) {}

  // In the order of their times.
  void add(Event event, Time time);

  const std::shared_ptr<KnownThread>& thread(ThreadId id);
  const std::shared_ptr<KnownProcess>& process(ProcessId id);
  const ImageLog& kernel() const { return kernel_; }

  void forget_before(Time time);

 private:
  void add_process(const Event& event, Time time);
  void add_thread(const Event& event, Time time);
  void add_image(const Event& event, Time time);
  void add_image_id(const Event& event);

  Scope scope_;
  std::unordered_map<ProcessId, std::shared_ptr<KnownProcess>> processes_;
  std::unordered_map<ThreadId, std::shared_ptr<KnownThread>> threads_;
  ImageLog kernel_;
  // Merging a trace puts these right before the event of their image.
  std::map<std::pair<Stamp, std::uint64_t>, Image> identities_;
};

}  // namespace sampler::attach::etw
