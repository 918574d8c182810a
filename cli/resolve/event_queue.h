#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "cli/resolve/sample.h"
#include "unwind/runtimes/runtime_set.h"

namespace sampler::cli {

// The sample of an event, whose holder has that name.
Sample event_sample(unwind::StackedEvent event, std::shared_ptr<const attach::ThreadLabel> thread,
                    std::string holder);

// Makes samples of the events of one process's runtimes. Those know a thread only by its id.
class EventQueue {
 public:
  EventQueue(unwind::RuntimeSet& runtimes, const attach::ThreadFilter& wants_thread);

  // Of a thread that the engine has sampled.
  void note_thread(const std::shared_ptr<const attach::ThreadLabel>& thread);

  // Later ones wait for their interval.
  void give_out_until(attach::Time time, SampleSink& sink);

  void list_modules(std::unordered_set<symbols::ModuleId>& modules) const;

 private:
  struct Thread {
    std::shared_ptr<const attach::ThreadLabel> label;
    bool is_wanted = true;
  };

  const Thread& thread_with(attach::ThreadId inner_id);
  std::string name_of_holder(attach::ThreadId inner_id);

  unwind::RuntimeSet& runtimes_;
  const attach::Process& process_;
  const attach::ThreadFilter& wants_thread_;
  bool is_in_container_;
  std::deque<unwind::StackedEvent> events_;
  std::unordered_map<attach::ThreadId, attach::ThreadId> inner_ids_;
  std::unordered_map<attach::ThreadId, Thread> threads_;  // by their inner ids
  std::shared_ptr<const attach::ThreadLabel> latest_;
};

}  // namespace sampler::cli
