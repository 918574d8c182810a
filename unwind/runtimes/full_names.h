#pragma once

#include <functional>
#include <map>

#include "attach/target/thread.h"

namespace sampler::unwind {

// The names that the runtimes of a process have for its threads. Reading them takes a small share of the time,
// however many threads there are and however fast they come and go.
class FullNames {
 public:
  FullNames(const attach::Process& process, std::function<void(attach::ThreadNames&)> list)
      : process_(process), list_(std::move(list)) {}

  // Reads them again now and then, and tells the engine, which chooses threads by them.
  void follow();

  // `thread` itself, unless a runtime has a name for it.
  std::shared_ptr<const attach::ThreadLabel> of(const std::shared_ptr<const attach::ThreadLabel>& thread);

 private:
  struct Thread {
    std::shared_ptr<const attach::ThreadLabel> of_system;
    std::shared_ptr<const attach::ThreadLabel> full;
    attach::ThreadId inner_id = 0;
    attach::Time named;  // by the system, as far as we saw
  };

  void read();
  void forget_ended_threads();
  attach::ThreadId inner_id_of(attach::ThreadId thread);

  const attach::Process& process_;
  std::function<void(attach::ThreadNames&)> list_;
  std::shared_ptr<const attach::ThreadNames> names_ = std::make_shared<const attach::ThreadNames>();
  std::map<attach::ThreadId, Thread> threads_;
  std::optional<bool> is_in_container_;
  attach::Duration interval_{};  // it grows while the names stay the same
  attach::Time next_reading_;
  attach::Time next_urgent_reading_;
};

}  // namespace sampler::unwind
