#include "attach/linux/sampling/process_copies.h"

#include <algorithm>

#include "attach/linux/process/selection.h"

namespace sampler::attach {
namespace {

// Null if there are several. One plan serves one.
std::shared_ptr<CaptureReader> sole_interpreter_of(const Feedback::ForProcess::Readers& readers) {
  const auto is_one = [](const auto& reader) { return reader && reader->needs_stops(); };
  return std::ranges::count_if(readers, is_one) == 1 ? *std::ranges::find_if(readers, is_one) : nullptr;
}

// Only on need, so that nothing is loaded into the kernel for most native programs.
bool start_copier(SamplingContext& context) {
  if (std::exchange(context.has_tried_copier, true)) return context.kernel_copier.has_value();
  try {
    context.kernel_copier.emplace(context.options.max_overhead);
  } catch (const Error& refusal) {
    context.copies_problem = refusal;
    return false;
  }
  if (context.shared_events != nullptr) context.shared_events->run_program(context.kernel_copier->program());
  return true;
}

}  // namespace

ProcessCopies::~ProcessCopies() {
  if (has_plan_) context_.kernel_copier->forget_process(process_.id());
}

// Loading the program takes milliseconds, for which no thread may be held.
bool ProcessCopies::may_set_plan() const {
  return context_.prefers_events() && (context_.kernel_copier || context_.stops.is_empty());
}

bool ProcessCopies::set_plan(const CopyPlan& plan) {
  devices_ = process_.memory().devices();
  // The program cannot tell the ids of threads in a namespace below ours, unless ours is the machine's.
  has_our_ids_ = process_.shares_namespace("pid");
  if (!has_our_ids_ && !is_in_first_pid_namespace()) {
    if (!context_.copies_problem)
      context_.copies_problem.emplace("BPF cannot follow threads from one container into another",
                                      "run sampler on the host, or in the target's pid namespace");
    return false;
  }
  const bool is_set = start_copier(context_) && context_.kernel_copier->set_plan(process_.id(), plan, devices_);
  has_plan_ |= is_set;
  return is_set;
}

bool ProcessCopies::allow_deep_stacks() { return has_plan_ || (may_set_plan() && set_plan({})); }

void ProcessCopies::follow_readers() {
  const unsigned version = process_.feedback().readers_version();
  const bool watches_devices = has_plan_ && (process_.memory().has_devices() || !devices_.empty());
  const bool has_changed =
      version != readers_version_ || (watches_devices && process_.memory().devices() != devices_);
  if (!has_changed || !may_set_plan()) return;
  readers_version_ = version;
  std::shared_ptr<CaptureReader> reader = sole_interpreter_of(process_.feedback().readers());
  const CopyPlan plan = reader ? reader->copy_plan() : CopyPlan();
  const bool is_set = (has_plan_ || !plan.links.empty()) && set_plan(plan);
  if (!is_set || plan.links.empty()) reader.reset();
  if (reader != reader_) since_ = reader ? Clock::now() : Time::min();
  reader_ = std::move(reader);
}

bool ProcessCopies::read(Bytes pieces, ThreadId inner_id, Snapshot& sample) {
  const ProcessMemory::NoPageFaults no_page_faults;
  const CapturedThread thread = {
      memory_, inner_id, sample.registers.sp(), sample.stack.front().bytes, sample.registers, 0, &memory_};
  memory_.start(pieces);
  // A search for a new thread's records reads far more than it needs. The second time, they are known.
  for (int tries = 0; tries < 2; ++tries) {
    memory_.forget_late_reads();
    context_.copier.notes.take({reader_}, thread);
    std::vector<CaptureNotes> notes = context_.copier.notes.notes();
    if (memory_.has_read_late() && !notes.empty()) continue;
    sample.notes = std::move(notes);
    return true;
  }
  return false;
}

}  // namespace sampler::attach
