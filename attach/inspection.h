#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attach/stop_hazard.h"
#include "attach/target/memory_map.h"
#include "attach/target/process.h"
#include "attach/target/snapshot.h"
#include "attach/target/thread.h"

namespace sampler::attach {

// What a blocked thread waits for, as far as it can be told from outside.
struct Wait {
  std::string call;                       // "read"
  std::string object;                     // "fd 3: /var/log/app.log", "mutex"
  std::optional<std::uint64_t> address;   // of a lock or other futex
  std::optional<ThreadId> holder_thread;  // must act before this thread can go on
  std::optional<ProcessId> holder_process;
  std::optional<std::uint64_t> futex;  // the word on which it sleeps, which need not be the start of its lock
  bool is_for_lock = false;
  bool is_timed = false;  // only of a futex
};

struct InspectedThread {
  ThreadLabel label;
  ThreadState state = ThreadState::running;
  std::optional<Wait> wait;
  std::vector<std::string> kernel_frames;  // leaf first
  std::optional<Snapshot> snapshot;        // none if the thread could not be caught
  bool call_shortened = false;             // a stop may have made a system call return early
  bool call_is_hidden = false;             // it is blocked, and we may not read where
  std::optional<StopHazard> hazard;        // why it was not stopped, though its walk needed that
};

struct Inspection {
  std::shared_ptr<const Process> process;
  std::shared_ptr<const MemoryMap> code;
  std::vector<InspectedThread> threads;
  std::string status;  // as the process gives it in its title: "idle in transaction"
};

struct InspectionOptions {
  ThreadFilter wants_thread;
  bool force_stops = false;
};

// What the walk of a snapshot has missed.
struct TrialWalk {
  bool lacks_register = false;
  bool wants_stop = false;                 // for a runtime's frames
  const StackPiece* last_piece = nullptr;  // of the snapshot
  std::uint64_t read_end = 0;              // how far it read in that piece, or tried to
};
using TrialWalker = std::function<TrialWalk(const Inspection&, const Snapshot&)>;

// One snapshot of each thread. A thread is stopped only if `walk` needs that, or nothing else can copy it, and only
// where that is thought safe. No thread is held while `walk` runs.
Inspection inspect(const std::shared_ptr<Process>& process, const InspectionOptions& options,
                   const TrialWalker& walk);

// What is behind it: "/var/log/app.log", "tcp 10.0.0.2:41830 -> 10.0.0.9:5432". Empty if that is not known.
std::string describe_descriptor(const Process& process, int fd);

// Whether we have a CPU quota that the target has not. Work beside `inspect` could then use it up during a stop.
bool has_own_cpu_quota(const Process& target);

struct Standstill {
  std::uint64_t timeslices = 0;  // the same for as long as the thread does not run
  std::optional<Wait> wait;      // only if that was asked for
};

// None unless the thread is blocked at the same place as in `earlier`. It is not stopped.
std::optional<Standstill> look_again(const Process& process, ThreadId thread, const Registers& earlier,
                                     bool wants_wait = false);

}  // namespace sampler::attach
