#include "attach/inspection.h"

#include "attach/windows/process/find_process.h"
#include "attach/windows/process/image_list.h"
#include "attach/windows/process/resume_keeper.h"
#include "attach/windows/suspend/system_calls.h"
#include "attach/windows/suspend/thread_reader.h"

namespace sampler::attach {

// A wait takes no harm from a suspension, so every thread gives all its registers.
Inspection inspect(const std::shared_ptr<Process>& process, const InspectionOptions& options,
                   const TrialWalker& /*walk*/) {
  const auto& target = static_cast<const WindowsProcess&>(*process);
  target.check_is_x64();
  start_keeper();
  ImageList images(target);
  images.read();
  const MemoryMap before = images.map();
  Inspection inspection = {process};
  for (const ListedThread& listed : list_threads()) {
    const auto reader = listed.process == target.id() ? ThreadReader::open(target, listed.id) : nullptr;
    if (!reader || (options.wants_thread && !options.wants_thread(reader->label()))) continue;
    InspectedThread& thread = inspection.threads.emplace_back(InspectedThread{reader->label()});
    auto capture = reader->capture(Feedback::ForThread(max_stack_bytes));
    if (!capture) continue;
    const std::uint64_t pc = capture->snapshot.registers.pc();
    if (const SystemCall* call = blocking_call_at(pc)) {
      thread.state = ThreadState::sleeping;
      thread.wait = {std::string(call->name)};
    }
    if (capture->was_suspended_already) thread.state = ThreadState::stopped;
    if (find_region(images.map(), pc) == nullptr) images.note_code_at(pc);
    thread.snapshot = std::move(capture->snapshot);
  }
  images.read();
  inspection.code = std::make_shared<const MemoryMap>(code_between(before, images.map()));
  return inspection;
}

std::string describe_descriptor(const Process& /*process*/, int /*fd*/) { return {}; }

bool has_own_cpu_quota(const Process& /*target*/) { return false; }

// No holder of a lock is known here, so there is nothing to confirm.
std::optional<Standstill> look_again(const Process& /*process*/, ThreadId /*thread*/, const Registers& /*earlier*/,
                                     bool /*wants_wait*/) {
  return std::nullopt;
}

}  // namespace sampler::attach
