#include "attach/inspection.h"

#include <algorithm>
#include <future>
#include <list>
#include <unordered_map>

#include "attach/linux/perf/perf_event.h"
#include "attach/linux/process/descriptor_names.h"
#include "attach/linux/process/process_title.h"
#include "attach/linux/ptrace/capture.h"
#include "attach/linux/ptrace/tracer_thread.h"
#include "attach/linux/sampling/cpu_quota.h"
#include "attach/linux/syscalls/wait_details.h"
#include "attach/stuck_detector.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 1s;
constexpr Duration patience_for_event = 50ms;
constexpr Duration event_period = 200us;
constexpr std::size_t most_events = 256;
constexpr std::size_t most_stack_bytes = 256U << 20;  // of all threads; later ones keep their top page

struct ThreadToInspect {
  enum class Next : std::uint8_t { any_copy, whole_copy, stop_in_wait, review, nothing };

  ThreadToInspect(const LinuxProcess& process, ThreadId id) : files(process, id), caution{id} {}
  bool is_done() const { return next >= Next::review; }

  InspectedThread thread;
  ThreadFiles files;
  StopGuard::Thread caution;
  Feedback::ForThread feedback;
  Next next = Next::any_copy;
  std::optional<BlockedCapture> blocked;  // without its snapshot, which is in `thread`
  std::unique_ptr<PerfEvent> event;
  Time event_opened;
  bool is_from_event = false;
};

// A running thread is copied by a perf event where that is allowed, and stopped only if its walk needs more.
class Inspector {
 public:
  Inspector(LinuxProcess& process, const InspectionOptions& options)
      : process_(process),
        map_(process.read_map()),
        guard_(process, options.force_stops),
        quota_(CpuQuota::find(process)) {
    const std::string process_name = process.name();
    const std::string title = process.title(process_name);
    for (const ThreadId id : process.list_threads()) {
      ThreadToInspect& subject = subjects_.emplace_back(process, id);
      const auto stat = subject.files.stat();
      subject.thread.label = {process.id(), id, process_name, std::string(stat ? stat->name : ""), title};
      if (options.wants_thread && !options.wants_thread(subject.thread.label)) subjects_.pop_back();
    }
  }

  // Looks at each thread that lacks a snapshot, again and again, until all are done or it takes too long.
  void capture_all() {
    const auto job = [&] {
      const Time deadline = Clock::now() + patience;
      const auto are_done = [&] { return std::ranges::all_of(subjects_, &ThreadToInspect::is_done); };
      do {
        for (ThreadToInspect& subject : subjects_) {
          if (!subject.is_done() && !awaited_.contains(subject.caution.id)) look(subject);
          serve_stops();
        }
        if (!are_done()) wait_for_stop(Clock::now() + 1ms);
        serve_stops();
      } while (!are_done() && Clock::now() < deadline);
      // A thread that is let go before it stops may see EINTR.
      for (const Time last = Clock::now() + 400ms; !awaited_.empty() && Clock::now() < last; serve_stops())
        wait_for_stop(Clock::now() + 10ms);
      awaited_.clear();
    };
    if (run_on_tracer_thread(&process_, job, [] { return true; }) == TracerEnd::stuck)
      throw stuck_error(std::to_string(process_.id()));
  }

  // Walks the new snapshots. False if none can be bettered.
  bool review(const std::function<TrialWalk(const Snapshot&)>& walk) {
    for (ThreadToInspect& subject : subjects_) {
      close_event(subject);
      if (std::exchange(subject.next, ThreadToInspect::Next::nothing) != ThreadToInspect::Next::review) continue;
      const TrialWalk trial = subject.thread.snapshot ? walk(*subject.thread.snapshot) : TrialWalk();
      const bool may_grow = trial.last_piece != nullptr && stack_bytes_ < most_stack_bytes;
      const bool has_grown = may_grow && subject.feedback.learn(*trial.last_piece, trial.read_end, false);
      if (has_grown || (subject.is_from_event && trial.wants_stop)) {
        subject.next = ThreadToInspect::Next::whole_copy;
        if (subject.blocked && subject.blocked->call) guard_.note_wait(subject.caution, *subject.blocked->call);
      } else if (trial.lacks_register && subject.blocked) {
        subject.next = ThreadToInspect::Next::stop_in_wait;
      }
    }
    return !std::ranges::all_of(subjects_, &ThreadToInspect::is_done);
  }

  MemoryMap code() const { return code_between(map_, process_.read_map()); }

  std::vector<InspectedThread> take_threads() {
    std::vector<InspectedThread> threads;
    for (ThreadToInspect& subject : subjects_) {
      if (subject.thread.state != ThreadState::exited) threads.push_back(std::move(subject.thread));
    }
    return threads;
  }

 private:
  void look(ThreadToInspect& subject) {
    const auto stat = subject.files.stat();
    const ThreadState state = stat ? stat->state : ThreadState::exited;
    if (!subject.thread.snapshot) subject.thread.state = state;
    if (state == ThreadState::exited) {
      subject.next = ThreadToInspect::Next::nothing;
    } else if (subject.next == ThreadToInspect::Next::stop_in_wait) {
      stop_in_wait(subject, *stat);
    } else if (state == ThreadState::running) {
      look_at_running(subject, *stat);
    } else {
      look_at_blocked(subject, state);
    }
    subject.files.close();
  }

  void look_at_running(ThreadToInspect& subject, const TaskStat& stat) {
    const Time now = Clock::now();
    if (subject.next == ThreadToInspect::Next::any_copy && !stat.is_kernel_worker && awaits_event(subject, now))
      return;
    subject.thread.hazard = guard_.hazard(subject.caution, stat, now);
    if (subject.thread.hazard || stat.is_dying) {
      if (!subject.event) subject.next = ThreadToInspect::Next::nothing;
    } else if (!guard_.is_watching(subject.caution, stat, now) && may_ask_for_stop(now)) {
      request(subject);
    }
  }

  // The machine's first event keeps its opener waiting for several ticks, in which other threads can be copied.
  bool knows_access() {
    if (access_) return true;
    if (!probe_.valid()) probe_ = std::async(std::launch::async | std::launch::deferred, EventAccess::probe);
    if (probe_.wait_for(0s) != std::future_status::timeout) access_ = probe_.get();
    return access_.has_value();
  }

  // False if no event gives a snapshot, for now at least.
  bool awaits_event(ThreadToInspect& subject, Time now) {
    if (!knows_access()) return true;
    if (!subject.event) {
      if (access_->allows_any() && events_ >= most_events) return true;
      subject.event =
          access_->allows_any() ? PerfEvent::open(subject.caution.id, event_period, *access_, 128U << 10) : nullptr;
      subject.event_opened = Clock::now();
      events_ += subject.event ? 1 : 0;
      return subject.event != nullptr;
    }
    PerfEvent::Records records = subject.event->take([](std::uint64_t) { return UINT64_MAX; });
    std::erase_if(records.snapshots, [](const Snapshot& snapshot) { return snapshot.stack.empty(); });
    if (records.snapshots.empty()) return now < subject.event_opened + patience_for_event;
    subject.thread.hazard.reset();
    keep_running(subject, std::move(records.snapshots.front()));
    subject.is_from_event = true;
    // The kernel's copy tells nothing of where the stack ends.
    for (StackPiece& piece : subject.thread.snapshot->stack) piece.region_end = piece.address + max_stack_bytes;
    return true;
  }

  void close_event(ThreadToInspect& subject) { events_ -= std::exchange(subject.event, nullptr) ? 1 : 0; }

  void look_at_blocked(ThreadToInspect& subject, ThreadState state) {
    auto capture = capture_blocked(source(subject), state, copier_);
    if (!capture) return;
    subject.thread.state = state;
    subject.thread.kernel_frames = std::move(capture->wait_info.kernel_frames);
    subject.thread.wait = capture->call ? describe_wait(process_, *capture->call) : std::nullopt;
    subject.thread.call_is_hidden = !capture->call;
    subject.thread.hazard.reset();
    keep(subject, std::move(capture->snapshot));
    subject.blocked = std::move(capture);
  }

  void stop_in_wait(ThreadToInspect& subject, const TaskStat& stat) {
    const Time now = Clock::now();
    subject.thread.hazard = guard_.hazard(subject.caution, stat, now);
    if (!subject.thread.hazard &&
        !guard_.allows_stop_in(subject.caution, subject.thread.state, subject.blocked->call))
      subject.thread.hazard = StopHazard::fragile_wait;
    const bool is_safe = !subject.thread.hazard && !stat.is_dying;
    if (is_safe && !may_ask_for_stop(now)) return;
    const bool is_same_wait = subject.files.schedstat() == subject.blocked->times;
    if (!is_safe || !is_same_wait || !request(subject)) subject.next = ThreadToInspect::Next::nothing;
  }

  void keep(ThreadToInspect& subject, Snapshot snapshot) {
    for (StackPiece& piece : snapshot.stack) {
      if (stack_bytes_ >= most_stack_bytes && piece.bytes.size() > 4096)
        piece.bytes = std::vector(piece.bytes.begin(), piece.bytes.begin() + 4096);
      stack_bytes_ += piece.bytes.size();
    }
    subject.thread.snapshot = std::move(snapshot);
    subject.is_from_event = false;
    subject.next = ThreadToInspect::Next::review;
    close_event(subject);
  }

  void keep_running(ThreadToInspect& subject, Snapshot snapshot) {
    subject.thread = {.label = subject.thread.label, .call_shortened = subject.thread.call_shortened};
    subject.blocked.reset();
    keep(subject, std::move(snapshot));
  }

  CaptureSource source(ThreadToInspect& subject) {
    return {process_, subject.files, map_, subject.feedback, guard_, subject.caution, serve_others_};
  }

  bool may_ask_for_stop(Time now) { return (!quota_ || quota_->has_room(now)) && guard_.takes_turn(now); }

  bool request(ThreadToInspect& subject) {
    return request_stop(subject.caution.id, process_.id()) && awaited_.emplace(subject.caution.id, &subject).second;
  }

  void serve_stops() {
    while (const auto event = may_hold_threads() ? poll_event() : std::nullopt) {
      const auto awaited = awaited_.extract(event->thread);
      if (event->kind == ThreadEvent::Kind::exited) continue;
      if (awaited) {
        serve(*event, *awaited.mapped());
      } else {
        release_unawaited(*event);
      }
    }
  }

  void serve(const ThreadEvent& stop, ThreadToInspect& subject) {
    const bool was_in_wait =
        std::exchange(subject.next, ThreadToInspect::Next::nothing) == ThreadToInspect::Next::stop_in_wait;
    auto capture = capture_stopped(stop, source(subject), copier_);
    subject.files.close();
    if (!capture) return;
    subject.thread.call_shortened |= capture->broken.outcome == BrokenCall::Outcome::shortened;
    if (!was_in_wait) {
      keep_running(subject, std::move(capture->snapshot));
    } else if (is_same_wait(subject.blocked->call, *capture)) {
      keep(subject, std::move(capture->snapshot));
    }
  }

  LinuxProcess& process_;
  MemoryMap map_;
  StopGuard guard_;
  BetweenReads serve_others_ = [this] { serve_stops(); };
  std::optional<CpuQuota> quota_;
  std::future<EventAccess> probe_;
  std::optional<EventAccess> access_;
  StackCopier copier_;
  std::size_t events_ = 0;
  std::size_t stack_bytes_ = 0;
  std::list<ThreadToInspect> subjects_;
  std::unordered_map<ThreadId, ThreadToInspect*> awaited_;
};

// It is too slow to be done between the copies.
void name_socket(const Process& process, Wait& wait) {
  const std::size_t link = wait.object.find(' ', wait.object.find(':')) + 1;
  if (const auto addresses = process.describe_socket(wait.object.substr(link)))
    wait.object.replace(link, std::string::npos, *addresses);
}

}  // namespace

Inspection inspect(const std::shared_ptr<Process>& process, const InspectionOptions& options,
                   const TrialWalker& walk) {
  // Two to grow a copy to its limit, and as many for one that needs a stop.
  constexpr int most_reviews = 6;
  auto& target = static_cast<LinuxProcess&>(*process);
  // If this throws, a stuck tracer may still be writing to it.
  auto* inspector = new Inspector(target, options);
  inspector->capture_all();
  Inspection inspection = {process, std::make_shared<const MemoryMap>(inspector->code()), {}};
  const auto walk_one = [&](const Snapshot& snapshot) { return walk(inspection, snapshot); };
  for (int round = 0; round < most_reviews && inspector->review(walk_one); ++round) inspector->capture_all();
  inspection.threads = std::unique_ptr<Inspector>(inspector)->take_threads();
  for (InspectedThread& thread : inspection.threads) {
    if (thread.wait) name_socket(target, *thread.wait);
  }
  inspection.status = process_status(read_text(target.task_folder(), target.live_path("cmdline")));
  return inspection;
}

std::string describe_descriptor(const Process& process, int fd) {
  const std::string link = read_descriptor(static_cast<const LinuxProcess&>(process), fd);
  return process.describe_socket(link).value_or(link);
}

bool has_own_cpu_quota(const Process& target) {
  return CpuQuota::find(static_cast<const LinuxProcess&>(target)).has_value();
}

std::optional<Standstill> look_again(const Process& process, ThreadId thread, const Registers& earlier,
                                     bool wants_wait) {
  const auto& target = static_cast<const LinuxProcess&>(process);
  ThreadFiles files(target, thread);
  const auto before = files.schedstat();
  const auto call = files.blocked_call();
  if (!before || !call || call->sp != earlier.sp() || call->pc != earlier.pc()) return std::nullopt;
  Standstill standstill = {before->timeslices, wants_wait ? describe_wait(target, *call) : std::nullopt};
  const auto after = files.schedstat();
  return after && after->timeslices == before->timeslices ? std::optional(std::move(standstill)) : std::nullopt;
}

}  // namespace sampler::attach
