#pragma once

#include "unwind/runtimes/go/layout.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::go {

// What `dump` shows of a Go process. It reads nothing until it is asked.
class Inspector {
 public:
  Inspector(const attach::Process& process, const symbols::MappedCode& code) : process_(process), code_(code) {}

  void read_running(const Look& look, RuntimeThreads& threads);
  // `gap` stands for the frames of C code that has called back.
  void read_tasks(const Look& look, Frame gap, std::vector<Task>& tasks);
  void add_to(RuntimeReport& report);

 private:
  const Layout* layout();

  const attach::Process& process_;
  symbols::MappedCode code_;
  std::optional<std::optional<Layout>> layout_;
  std::set<TaskId> running_;
  std::map<std::string, std::string> problems_;
};

}  // namespace sampler::unwind::go
