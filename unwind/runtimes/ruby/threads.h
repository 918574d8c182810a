#pragma once

#include <mutex>

#include "unwind/runtimes/ruby/layout.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::ruby {

struct RubyThread {
  attach::ThreadId id = 0;  // inside its container; 0 while it has no native thread
  std::uint64_t address = 0;

  auto operator<=>(const RubyThread&) const = default;
};

// The start of a thread's record.
struct ThreadStart {
  std::uint64_t previous = 0;  // on its ractor's list
  std::uint64_t ractor = 0;
  std::uint64_t context = 0;
  std::uint64_t pthread = 0;
};

constexpr std::size_t thread_start_size = 88;

// All 0 unless it is a thread of the VM. It allocates nothing.
ThreadStart thread_at(const attach::Process& process, const Layout& layout, std::uint64_t address);

// Who has a ractor's lock, which is the GVL; 0 if nobody has.
std::uint64_t lock_owner_of(const attach::Process& process, const Layout& layout, std::uint64_t ractor);

// Those of all ractors, by their ids.
std::vector<RubyThread> list_threads(const attach::Process& process, const Layout& layout);

// From 3.3, threads may take turns on native threads. One that waits then has none.
bool has_shared_threads(const attach::Process& process, const Layout& layout);

void list_thread_names(const attach::Process& process, const Layout& layout, attach::ThreadNames& names);

// Those for a mutex, for the end of a thread and for the GVL.
void read_waits(const attach::Process& process, const Layout& layout, std::span<const SeenThread> seen,
                RuntimeThreads& waits);

// Where the threads were when last listed. One thread of ours lists them, so that the one that holds a thread need
// not. An answer is only a hint.
class ThreadIndex {
 public:
  // False if they are the same as before.
  bool refresh(const attach::Process& process, const Layout& layout);
  // 0 if there is none.
  std::uint64_t find(attach::ThreadId id) const;

 private:
  mutable std::mutex mutex_;
  std::vector<RubyThread> threads_;
};

}  // namespace sampler::unwind::ruby
