#pragma once

#include "attach/windows/process/windows_process.h"

namespace sampler::attach {

struct ListedProcess {
  ProcessId id = 0;
  ProcessId parent = 0;  // which may have exited, and its id gone to another
  std::string name;
};

struct ListedThread {
  ThreadId id = 0;
  ProcessId process = 0;
};

// Of the whole machine, which takes milliseconds.
std::vector<ListedProcess> list_processes();
std::vector<ListedThread> list_threads();

// Null unless it is a child of `parent`. Throws Error if it is, but cannot be sampled.
std::shared_ptr<WindowsProcess> open_if_child(const ListedProcess& listed, const WindowsProcess& parent);

}  // namespace sampler::attach
