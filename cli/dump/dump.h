#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/inspection.h"
#include "cli/naming/frame_names.h"
#include "cli/options.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::cli {

struct DumpedThread {
  attach::ThreadLabel label;
  attach::ThreadState state = attach::ThreadState::running;
  std::optional<attach::Wait> wait;
  std::optional<attach::StopHazard> hazard;
  bool call_shortened = false;
  bool call_is_hidden = false;
  unwind::Frames frames;
  std::optional<unwind::WalkEnd> end;  // none if it could not be caught
  unwind::RuntimeState runtime;

  std::string_view how_it_ends() const { return end ? unwind::describe(*end) : "the thread was not stopped"; }
};

// Threads of which each waits for the next, and the last for the first.
using Deadlock = std::vector<const DumpedThread*>;

struct Dump {
  Dump(attach::ProcessId id, const NamingOptions& naming)
      : process_id(id), modules(naming.debug_folders), names(naming.no_symbols) {}

  std::string_view path_of(const unwind::Frame& frame) const {
    if (frame.code == kernel_code) return "[kernel]";
    const symbols::Naming& naming = names.of(frame);
    if (frame.code == symbols::jit_code && !naming.is_named) return "";
    return naming.origin.path.empty() ? modules[frame.code].path() : naming.origin.path;
  }

  attach::ProcessId process_id;
  symbols::ModuleSet modules;
  FrameNames names;
  std::vector<DumpedThread> threads;
  std::vector<Deadlock> deadlocks;
  unwind::RuntimeReport runtimes;
};

std::vector<Deadlock> find_deadlocks(const std::vector<DumpedThread>& threads);

// Threads with the same state, wait and stack are shown once.
std::string dump_as_text(const Dump& dump);
std::string dump_as_json(const Dump& dump);

}  // namespace sampler::cli
