#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attach/memory_map.h"
#include "attach/process.h"
#include "attach/snapshot.h"
#include "attach/thread.h"

namespace sampler::attach {

// What a blocked thread waits for, as far as it can be told from outside.
struct Wait {
  std::string call;                       // "read"
  std::string object;                     // "fd 3: /var/log/app.log", "mutex"
  std::optional<std::uint64_t> address;   // of a lock or other futex
  std::optional<ThreadId> holder_thread;  // must act before this thread can go on
  std::optional<ProcessId> holder_process;
};

struct InspectedThread {
  ThreadLabel label;
  ThreadState state = ThreadState::running;
  std::optional<Wait> wait;
  std::vector<std::string> kernel_frames;  // leaf first
  std::optional<Snapshot> snapshot;        // none if the thread could not be caught
  bool call_shortened = false;             // the stop made a system call return early
};

struct Inspection {
  std::shared_ptr<const Process> process;
  std::shared_ptr<const MemoryMap> code;
  std::vector<InspectedThread> threads;
};

// Says whether the walk of a snapshot fails for want of a register.
using LacksRegisters = std::function<bool(const Inspection&, const Snapshot&)>;

// One snapshot of each thread. Only running threads are stopped, and those blocked ones for which `lacks_registers`
// is true and whose wait takes no harm from it. No thread is held while `lacks_registers` runs.
Inspection inspect(const std::shared_ptr<Process>& process, const ThreadFilter& wants_thread,
                   const LacksRegisters& lacks_registers);

// The living descendants of `process` that can be sampled.
std::vector<std::shared_ptr<Process>> open_descendants(const Process& process);

}  // namespace sampler::attach
