#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "attach/base/error.h"
#include "attach/linux/bpf/copier_maps.h"
#include "attach/linux/process/process_memory.h"
#include "attach/target/snapshot.h"

struct bpf_object;
struct ring_buffer;

namespace sampler::attach {

// Owns the BPF program that copies memory at each perf event, tells it what to copy, and gives out its copies.
// Nothing is pinned, so the kernel frees all of it when this process ends, in whatever way.
class KernelCopier {
 public:
  // Throws Error if the kernel refuses. Copying takes no more than `max_overhead` of a core's time.
  explicit KernelCopier(double max_overhead);

  // Tries it out.
  static std::optional<Error> find_refusal();

  // For PERF_EVENT_IOC_SET_BPF.
  int program() const { return program_; }

  // Both are false if there is no room for another.
  bool set_plan(ProcessId process, const CopyPlan& plan, ProcessMemory::Ranges devices) const;
  bool set_plan(ThreadId thread, const ThreadPlan& plan) const;
  void forget_process(ProcessId process) const;
  void forget_thread(ThreadId thread) const;

  // Adds the rest of a deep stack to `sample`, and returns the pieces that were copied with it, for a
  // `CopiedProcess`. None unless it has a whole copy. A thread's samples must be asked for in their order. The
  // clocks of the two may be `tolerance` apart.
  std::optional<std::vector<std::uint8_t>> take(ThreadId thread, Snapshot& sample, Duration tolerance);

  // Empties the kernel's buffer, and drops the copies that nobody has asked for.
  void collect();
  // How long may pass between two of those.
  Duration patience() const { return patience_; }
  // Larger copies are about to come.
  void hurry() { patience_ = std::chrono::milliseconds(2); }

 private:
  struct Copy {
    CopyHeader header;
    std::size_t size = 0;
    std::vector<std::uint8_t> stack;
    std::vector<std::uint8_t> pieces;
    bool is_old = false;  // it was there at the last sweep
  };
  using Copies = std::deque<Copy>;

  void load(double max_overhead);
  void keep(Bytes record);
  void drop_before(Copies& copies, const Copies::iterator& end);

  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  int program_ = -1;
  int processes_ = -1;
  int threads_ = -1;
  std::unordered_map<ThreadId, Copies> waiting_;
  std::size_t waiting_bytes_ = 0;
  Time next_sweep_;
  std::size_t ring_size_ = 0;
  std::size_t bytes_since_collection_ = 0;
  Time last_collection_ = Clock::now();
  Duration patience_ = std::chrono::milliseconds(10);
};

}  // namespace sampler::attach
