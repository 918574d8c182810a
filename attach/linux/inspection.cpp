#include "attach/inspection.h"

#include <algorithm>
#include <list>
#include <unordered_map>

#include "attach/linux/capture.h"
#include "attach/linux/system_calls.h"
#include "attach/linux/tracer_thread.h"
#include "attach/linux/wait_details.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 1s;

struct Subject {
  Subject(const LinuxProcess& process, ThreadId id) : files(process, id) {}

  InspectedThread thread;
  ThreadFiles files;
  std::optional<BlockedCapture> blocked;  // without its snapshot, which is in `thread`
  bool settled = false;
};

class Inspector {
 public:
  Inspector(LinuxProcess& process, const ThreadFilter& wants_thread) : process_(process), map_(read_map()) {
    const std::string process_name = process.name();
    for (const ThreadId id : process.list_threads()) {
      Subject& subject = subjects_.emplace_back(process, id);
      const auto stat = subject.files.stat();
      subject.thread.label = {process.id(), id, process_name, std::string(stat ? stat->name : "")};
      subject.files.close();
      if (wants_thread && !wants_thread(subject.thread.label)) subjects_.pop_back();
    }
  }

  // Calls `look` for each unsettled thread, again and again, until all are settled or it takes too long.
  template <typename Look>
  void settle_all(const Look& look) {
    const auto job = [&] {
      const Time deadline = Clock::now() + patience;
      const auto is_settled = [](const Subject& subject) { return subject.settled; };
      while (!std::ranges::all_of(subjects_, is_settled) && Clock::now() < deadline) {
        for (Subject& subject : subjects_) {
          if (!subject.settled && !awaited_.contains(subject.thread.label.thread_id)) look(subject);
          serve_stops();
        }
        if (!std::ranges::all_of(subjects_, is_settled)) wait_for_stop(Clock::now() + 1ms);
        serve_stops();
      }
      awaited_.clear();
    };
    run_on_tracer_thread(process_, job);
  }

  void take_first_look(Subject& subject) {
    const auto stat = subject.files.stat();
    subject.thread.state = stat ? stat->state : ThreadState::exited;
    if (subject.thread.state == ThreadState::running) {
      request(subject);
    } else if (subject.thread.state == ThreadState::exited) {
      subject.settled = true;
    } else {
      look_at_blocked(subject);
    }
    subject.files.close();
  }

  void look_at_blocked(Subject& subject) {
    subject.blocked = capture_blocked(source(subject), subject.thread.state, copier_);
    if (!subject.blocked) return;
    subject.thread.snapshot = std::move(subject.blocked->snapshot);
    subject.thread.kernel_frames = std::move(subject.blocked->blockage.kernel_frames);
    subject.thread.wait = describe_wait(process_, subject.blocked->call);
    subject.settled = true;
  }

  void stop_for_registers(Subject& subject) {
    const bool same_wait = subject.blocked && subject.files.schedstat() == subject.blocked->times;
    subject.settled = !same_wait || !request(subject);
    subject.files.close();
  }

  void unsettle_if(const std::function<bool(const Snapshot&)>& lacks_registers) {
    for (Subject& subject : subjects_) {
      const bool harmless = subject.blocked && survives_stop(subject.thread.state, subject.blocked->call);
      subject.settled = !harmless || !subject.thread.snapshot || !lacks_registers(*subject.thread.snapshot);
    }
  }

  MemoryMap code() const { return code_between(map_, read_map()); }

  std::vector<InspectedThread> take_threads() {
    std::vector<InspectedThread> threads;
    for (Subject& subject : subjects_) {
      if (subject.thread.state != ThreadState::exited) threads.push_back(std::move(subject.thread));
    }
    return threads;
  }

 private:
  MemoryMap read_map() const { return parse_maps(read_text(process_.task_folder(), process_.live_path("maps"))); }

  CaptureSource source(Subject& subject) const {
    return {process_, subject.thread.label.thread_id, subject.files, map_, no_hints_};
  }

  bool request(Subject& subject) {
    const ThreadId id = subject.thread.label.thread_id;
    return request_stop(id, process_.id()) && awaited_.emplace(id, &subject).second;
  }

  void serve_stops() {
    while (const auto event = awaited_.empty() ? std::nullopt : poll_event()) {
      const auto awaited = awaited_.extract(event->thread);
      if (event->kind == ThreadEvent::Kind::exited) continue;
      if (!awaited) {
        release_unawaited(*event);
        continue;
      }
      Subject& subject = *awaited.mapped();
      subject.settled = true;
      auto capture = capture_stopped(*event, source(subject), copier_);
      if (!capture || (subject.blocked && capture->snapshot.registers.sp() != subject.blocked->call.sp)) continue;
      subject.thread.snapshot = std::move(capture->snapshot);
      subject.thread.call_shortened = was_cut_short(process_, capture->broken);
      subject.files.close();
    }
  }

  LinuxProcess& process_;
  MemoryMap map_;
  StackCopier copier_;
  StackHints no_hints_;
  std::list<Subject> subjects_;
  std::unordered_map<ThreadId, Subject*> awaited_;
};

}  // namespace

Inspection inspect(const std::shared_ptr<Process>& process, const ThreadFilter& wants_thread,
                   const LacksRegisters& lacks_registers) {
  Inspector inspector(static_cast<LinuxProcess&>(*process), wants_thread);
  inspector.settle_all([&](Subject& subject) { inspector.take_first_look(subject); });
  Inspection inspection = {process, std::make_shared<const MemoryMap>(inspector.code()), {}};
  inspector.unsettle_if([&](const Snapshot& snapshot) { return lacks_registers(inspection, snapshot); });
  inspector.settle_all([&](Subject& subject) { inspector.stop_for_registers(subject); });
  inspection.threads = inspector.take_threads();
  return inspection;
}

}  // namespace sampler::attach
