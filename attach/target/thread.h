#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "attach/target/process.h"
#include "attach/target/snapshot.h"

namespace sampler::attach {

// The system calls a thread that is `queued` for a core running too. Only its counters tell the two apart.
enum class ThreadState : std::uint8_t { running, queued, sleeping, disk_wait, stopped, exited };

std::string_view state_name(ThreadState state);

// The system cuts longer ones.
constexpr std::size_t longest_thread_name = 15;

// Who a sample is from. The names are the target's own bytes.
struct ThreadLabel {
  ProcessId process_id = 0;
  ThreadId thread_id = 0;
  std::string process_name;
  std::string thread_name;
  std::string process_title;  // what tells it from others of its name, such as its script; may be empty

  auto operator<=>(const ThreadLabel&) const = default;
};

// Says which threads to sample. Empty means all.
using ThreadFilter = std::function<bool(const ThreadLabel&)>;

// By the system's name for it, or by its runtime's, which may be empty.
bool passes(const ThreadFilter& filter, const ThreadLabel& thread, const std::string& runtimes_name);

}  // namespace sampler::attach
