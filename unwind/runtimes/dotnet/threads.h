#pragma once

#include "unwind/runtimes/dotnet/event_log.h"
#include "unwind/runtimes/dotnet/runtime_objects.h"
#include "unwind/runtimes/dotnet/thread_store.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// The names and waits of a process's threads. Nothing is read until one of them is asked for.
class Threads {
 public:
  Threads(const RuntimeContext& context, const symbols::MappedCode& library, unsigned major_version,
          RuntimeObjects& objects)
      : context_(context), library_(library), major_version_(major_version), objects_(objects) {}

  void list_names(attach::ThreadNames& names);
  void read_waits(const Look& look, RuntimeThreads& threads);
  // Gives those that are waits for a monitor the type of its object.
  void name_locks(std::vector<LoggedEvent>& events);
  void add_to(RuntimeReport& report) const;

 private:
  bool open();

  const RuntimeContext& context_;
  symbols::MappedCode library_;
  unsigned major_version_;
  RuntimeObjects& objects_;
  std::optional<ThreadStore> store_;
  std::map<decltype(LoggedEvent::lock), std::string> lock_types_;
  bool lacks_waits_ = false;
};

}  // namespace sampler::unwind::dotnet
