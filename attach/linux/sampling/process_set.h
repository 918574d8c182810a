#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "attach/linux/process/child_finder.h"
#include "attach/linux/process/process_search.h"
#include "attach/linux/sampling/exited_children_cpu.h"
#include "attach/linux/sampling/sampled_process.h"

namespace sampler::attach {

// The processes of one recording. It takes in those that the shared events or a search bring, passes each record to
// its process, and lets go of those that have exited.
class ProcessSet final : private SharedEvents::Listener {
 public:
  // `command` is a process whose events were opened before its `exec`. It is among `named` unless it has exited.
  ProcessSet(SamplingContext& context, const LinuxProcesses& named, std::optional<ProcessId> command);

  // Of those that the user named.
  bool have_all_exited(bool ask_kernel) const;
  // Whether children are to be looked for at every tick.
  bool polls_for_children() const { return children_ && context_.shared_events == nullptr; }

  void drain_events();
  void tick();
  void flush_batches();
  // Each hands over all that has been sampled so far. The second returns how many processes live on.
  void end_interval();
  std::size_t finish(Time time);

  std::size_t size() const { return grown_.size() + young_.size(); }
  Refusals take_refusals();

 private:
  template <typename Process>
  struct Member {
    std::unique_ptr<Process> process;
    ProcessId parent = 0;
    bool had_parent = false;  // among these, which may have gone by the time this one does
  };
  using Grown = std::map<ProcessId, Member<SampledProcess>>;
  using Young = std::map<ProcessId, Member<YoungProcess>>;

  bool has(ProcessId id) const { return grown_.contains(id) || young_.contains(id); }
  bool has_parent(const Member<SampledProcess>& member) const { return member.had_parent || has(member.parent); }
  // It is a target only for as long as it has a name or cgroup that the selector chooses.
  bool is_conditional(ProcessId id) const;
  void take_changes();
  SampledProcess& add(const std::shared_ptr<LinuxProcess>& process, bool is_new);
  void add_found(const LinuxProcesses& found);
  void add_young(ProcessId id, ProcessId parent, Heritage heritage, Time born);
  void cover_widely();
  void cover_threads();
  Young::iterator adopt(Young::iterator young);
  Young::iterator drop(Young::iterator young);
  Grown::iterator drop(Grown::iterator grown);
  void add_unseen_children(SampledProcess& to);

  // Calls it with the process of that id, if it is one of these.
  template <typename Call>
  void with_process(ProcessId id, const Call& call);

  void on_sample(const SampleRecord& sample) override;
  void on_birth(Task parent, Task child, Time time) override;
  void on_name(Task task, std::string_view name, bool is_exec, Time time) override;
  void on_code(ProcessId id, Region region) override;
  void on_exit(Task task, Time time) override;
  void on_loss(std::uint64_t records) override;
  bool wants(ThreadId thread, ProcessId id) override;

  SamplingContext& context_;
  Time start_ = Clock::now();
  std::map<ProcessId, std::shared_ptr<LinuxProcess>> named_;  // the living; null for a command that has just exited
  Grown grown_;
  Young young_;
  std::set<ProcessId> ours_;  // which wide events sample too
  std::optional<ChildFinder> children_;
  std::optional<ProcessSearch> search_;
  LinuxProcesses arrivals_;  // from those two; they wait for the next drain, which may tell of their birth
  Time next_group_check_;
  ExitedChildrenCpu exited_children_;
  std::int64_t seen_exits_ = 0;  // since unseen time was last charged
  bool has_lost_ = false;        // in this drain
};

}  // namespace sampler::attach
