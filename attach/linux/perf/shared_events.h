#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "attach/linux/perf/cpu_rings.h"
#include "attach/linux/perf/event_periods.h"

namespace sampler::attach {

// Perf events that are there before a thread runs, so that it is seen from its first instruction. Either they are
// opened on a thread, and its lineage inherits them: all the threads and children that come from it. Or they are
// *wide*, and sample a cgroup or the whole machine. The tracer thread owns them.
class SharedEvents final : private CpuRings::Reader {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // Its period is the one that has passed.
    virtual void on_sample(const SampleRecord& sample) = 0;
    virtual void on_birth(Task parent, Task child, Time time) = 0;
    virtual void on_name(Task task, std::string_view name, bool is_exec, Time time) = 0;
    virtual void on_code(ProcessId process, Region region) = 0;
    // `life_of` still knows the task.
    virtual void on_exit(Task task, Time time) = 0;
    virtual void on_loss(std::uint64_t records) = 0;
    // Whether the thread with that id is still one that it wants.
    virtual bool wants(ThreadId thread, ProcessId process) = 0;
  };

  // Of a task whose birth was seen.
  struct Life {
    Duration on_core{};
    Duration period{};  // that it has inherited
  };

  // Null if the kernel refuses.
  static std::unique_ptr<SharedEvents> open(const EventAccess& access, EventPeriods periods, bool follows_children);
  SharedEvents(const EventAccess& access, EventPeriods periods, bool follows_children);

  // Each is false if the kernel refuses, or there are too many events.
  bool cover(ThreadId thread) { return add_lineage(thread, BirthPeriod(periods_), false); }
  // It is sampled once it has called `exec`.
  bool cover_command(ProcessId command);
  bool cover_machine() { return add_wide("", -1, 0); }
  // If that cgroup was made anew, so are its events.
  bool cover_cgroup(const std::string& folder);

  // Has a BPF program run before each sample from now on.
  void run_program(int program);

  bool is_wide() const { return !wide_.empty(); }
  bool covers(ThreadId thread) const { return is_wide() || members_.contains(thread); }
  // For a thread that seems to lack what it should have inherited.
  void cover_again(ThreadId thread);
  // It has exited.
  void forget(ThreadId thread);

  // As of the record that is being given out, or else of the last one.
  std::optional<Life> life_of(ThreadId thread) const;

  void drain(Listener& listener);
  // How long may pass between two of those.
  Duration patience() const;

 private:
  using Serial = std::uint64_t;

  // One of the events that we opened.
  struct Timer {
    UniqueFd event;
    Serial lineage = 0;  // 0 if it is wide
    Duration period{};
    unsigned samples = 0;  // with that period
    Duration lost{};       // as it was changed
  };
  struct Lineage {
    ThreadId root = 0;
    BirthPeriod births;
    std::vector<std::uint64_t> timers;
    UniqueFd anchor;
    std::size_t members = 0;
    bool is_retiring = false;
  };
  struct Member {
    Serial lineage = 0;     // the newest whose events it has
    ProcessId process = 0;  // 0 until a record has told
    std::optional<Life> life;
    Duration oversampled{};
  };
  struct Wide {
    std::uint64_t inode = 0;
    std::vector<std::uint64_t> timers;
  };
  struct OnCore {
    ThreadId thread = 0;
    Time since;
  };

  std::vector<std::uint64_t> open_timers(perf_event_attr attributes, int target, unsigned long flags,
                                         Serial lineage);
  void close_timers(const std::vector<std::uint64_t>& timers);
  bool add_lineage(ThreadId root, const BirthPeriod& births, bool from_exec);
  bool add_wide(const std::string& name, int target, unsigned long flags);
  Member* join(Task task, std::uint64_t event);
  Member* join_lineage(ThreadId thread, Serial serial);
  void set_period(Timer& timer, Duration period);
  void redraw_periods();
  void note_period(Duration period, Time time);
  void count_time_on_core(std::size_t ring, ThreadId thread, Time time);
  void retire_soon(Serial serial);
  void retire(Serial serial, Lineage& lineage);
  void update_lineages();

  void read_sample(SampleRecord& sample) override;
  void read_birth(const RecordOrigin& parent, Task child) override;
  void read_name(const RecordOrigin& origin, std::size_t ring, Task named, std::string_view name,
                 bool is_exec) override;
  void read_code(const RecordOrigin& origin, Region region) override;
  void read_switch(const RecordOrigin& origin, std::size_t ring, bool leaves_core) override;
  void read_exit(const RecordOrigin& origin, std::size_t ring, Task task) override;
  void read_loss(std::size_t ring, std::uint64_t records) override;

  const EventAccess& access_;
  EventPeriods periods_;
  bool children_inherit_;
  std::optional<int> program_;
  Time program_since_;
  CpuRings rings_;
  std::unordered_map<std::uint64_t, Timer> timers_;  // by the kernel's id
  std::vector<std::uint64_t> due_timers_;            // for a new period
  std::map<Serial, Lineage> lineages_;
  std::vector<Serial> stirred_;  // the lineages that may need a change
  Serial last_serial_ = 0;
  std::unordered_map<ThreadId, Member> members_;
  std::map<std::string, Wide> wide_;
  std::vector<OnCore> on_core_;  // for each ring
  Listener* listener_ = nullptr;
  Time hurried_until_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace sampler::attach
