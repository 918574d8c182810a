#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "attach/inspection.h"
#include "cli/naming/frame_names.h"
#include "cli/options.h"
#include "output/query/waits.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::cli {

// All that the system and the runtimes tell of one wait.
struct DumpedWait {
  using Kind = unwind::RuntimeWait::Kind;

  std::string call;
  std::string object;
  std::optional<Kind> kind;
  std::optional<std::uint64_t> address;
  std::optional<attach::ThreadId> holder_thread;
  std::optional<attach::ProcessId> holder_process;
  std::optional<unwind::TaskId> holder_task;
  std::string holder_name;  // of that task, if its id is only an address

  bool has_holder() const { return holder_thread || holder_process || holder_task; }
  bool is_for_gil() const { return object == "the GIL"; }
  bool operator==(const DumpedWait&) const = default;
};

struct DumpedThread;

// A thread or a task, whether or not it waits just now.
struct Waiter {
  attach::ProcessId process_id = 0;
  std::uint64_t id = 0;
  std::string name;
  std::optional<unwind::Task::Kind> task_kind;  // none for a thread
  std::optional<DumpedWait> wait;
  std::shared_ptr<const unwind::Frames> frames;  // never null
  std::optional<unwind::WalkEnd> end;            // none if it could not be caught
  output::Index stack = 0;                       // in `Dump::profile`
  bool has_stayed = false;                       // a second look found it in the same wait

  const DumpedThread* as_thread() const;
};

struct DumpedThread : Waiter {
  attach::ThreadLabel label;
  attach::ThreadState state = attach::ThreadState::running;
  std::optional<attach::StopHazard> hazard;
  bool call_shortened = false;
  bool call_is_hidden = false;
  unwind::RuntimeState runtime;
  std::optional<unwind::TaskId> task;  // that it runs
  std::string process_status;

  bool is_blocked() const { return state != attach::ThreadState::running; }
};

inline const DumpedThread* Waiter::as_thread() const {
  return task_kind ? nullptr : static_cast<const DumpedThread*>(this);
}

struct DumpedTask : Waiter {
  std::string state;
  bool is_runtimes_own = false;
  std::optional<unwind::Frame> created_at;
};

using Waiters = std::vector<const Waiter*>;

// Fewer at one lock are worth a word only if they stay there.
constexpr std::size_t many_waiters = 3;

// A likely reason why a program is stuck.
struct Finding {
  enum class Kind : std::uint8_t {
    stopped,
    deadlock,
    blocked_loop,
    starved_pool,
    contended_lock,
    awaited_peer,
    blocked_pool,
    piled_tasks
  };

  Kind kind = Kind::deadlock;
  Waiters waiters;                 // never empty
  std::vector<std::string> lines;  // printable; the first sums it up
};

struct Dump {
  Dump(attach::ProcessId id, const NamingOptions& naming)
      : process_id(id), modules(naming.debug_folders), names(naming.no_symbols) {}

  std::string_view path_of(const unwind::Frame& frame) const;

  // Fills in `profile`, `meanings`, `short_names` and each waiter's `stack`, once the frames have their names.
  void interpret_stacks();
  const output::WaitMeaning& meaning_of(const Waiter& waiter) const { return meanings[waiter.stack]; }
  // What its runtime says, or else what its frames do.
  output::WaitKind kind_of_wait(const Waiter& waiter) const;
  bool is_idle(const DumpedThread& thread) const;

  Waiters waiters() const;
  bool has_one_process() const { return threads.front().process_id == threads.back().process_id; }

  attach::ProcessId process_id;
  symbols::ModuleSet modules;
  FrameNames names;
  // Both are in the order of their processes.
  std::vector<DumpedThread> threads;
  std::vector<DumpedTask> tasks;
  unwind::RuntimeReport runtimes;

  output::Profile profile;                         // only stacks and their parts
  std::vector<output::WaitMeaning> meanings;       // by stack
  std::map<std::string, std::string> short_names;  // of the functions whose names are too long
  std::vector<Waiters> deadlocks;                  // in each, one waits for the next and the last for the first
  std::vector<Finding> findings;
};

// Those with the same state, wait and stack are shown once. Unless it `is_full`, it leaves out what seldom matters.
std::string dump_as_text(const Dump& dump, bool is_full);

// In pieces, since the tasks of one process can make gigabytes.
void write_dump_as_json(const Dump& dump, const std::function<void(std::string_view)>& write);

}  // namespace sampler::cli
