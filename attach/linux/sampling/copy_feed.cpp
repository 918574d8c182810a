#include "attach/linux/sampling/copy_feed.h"

#include <algorithm>
#include <cstring>

namespace sampler::attach {
namespace {

// Leaving samples out skews the shares. So a thread's copies may fail for one sample in 50, or three in a row.
constexpr int miss_weight = 50;
constexpr int most_misses = 3 * miss_weight;

// Null if there are several. One plan serves one.
std::shared_ptr<CaptureReader> sole_interpreter_of(const Feedback::ForProcess::Readers& readers) {
  const auto is_one = [](const auto& reader) { return reader && reader->needs_stops(); };
  return std::ranges::count_if(readers, is_one) == 1 ? *std::ranges::find_if(readers, is_one) : nullptr;
}

}  // namespace

// Only now, so that nothing is loaded into the kernel for a program that has no interpreter.
bool ProcessCopies::start_copier() {
  if (context_.kernel_copier) return true;
  if (context_.stats.copies_problem) return false;
  try {
    context_.kernel_copier.emplace(context_.options.max_overhead);
  } catch (const Error& refusal) {
    context_.stats.copies_problem = refusal;
    return false;
  }
  if (context_.shared_events != nullptr) context_.shared_events->run_program(context_.kernel_copier->program());
  return true;
}

void ProcessCopies::follow_readers() {
  const unsigned version = process_.feedback().readers_version();
  const bool has_changed = version != readers_version_ || (is_on() && process_.memory().devices() != devices_);
  // Loading the program takes milliseconds, for which no thread may be held.
  if (!has_changed || !context_.prefers_events() || !(context_.kernel_copier || context_.stops.is_empty())) return;
  readers_version_ = version;
  devices_ = process_.memory().devices();
  std::shared_ptr<CaptureReader> reader = sole_interpreter_of(process_.feedback().readers());
  const CopyPlan plan = reader ? reader->copy_plan() : CopyPlan();
  if (plan.links.empty() || !start_copier() || !context_.kernel_copier->set_plan(process_.id(), plan, devices_))
    return end();
  if (reader != reader_) since_ = Clock::now();
  reader_ = std::move(reader);
  has_our_ids_ = process_.shares_namespace("pid");
}

void ProcessCopies::end() {
  if (is_on()) context_.kernel_copier->forget_process(process_.id());
  reader_.reset();
  since_ = Time::min();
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
    if (!notes.empty()) ++context_.stats.bpf_samples;
    sample.notes = std::move(notes);
    return true;
  }
  return false;
}

CopyFeed::~CopyFeed() {
  if (plan_) context_.kernel_copier->forget_thread(thread_);
}

bool CopyFeed::annotate(Snapshot& sample) {
  const Duration tolerance = std::min<Duration>(context_.options.period / 4, std::chrono::milliseconds(1));
  const auto pieces = context_.kernel_copier->take(thread_, sample, tolerance);
  return pieces && process_.read(*pieces, process_.inner_id_of(thread_, files_), sample);
}

void CopyFeed::annotate(std::vector<Snapshot>& samples, bool may_be_stopped) {
  if (!process_.is_on() || samples.empty()) return;
  // What the last look has taught reaches the kernel only now, so many samples may have missed for one reason.
  const ThreadPlan before = plan_.value_or(ThreadPlan());
  std::optional<Time> last_miss;
  const auto is_lost = [&](Snapshot& sample) {
    context_.stops.capture_stopped();
    if (sample.stack.empty()) return false;
    if (sample.time < std::max(since(), resumed_)) return may_be_stopped;
    if (annotate(sample)) {
      misses_ = std::max(misses_ - 1, 0);
      return false;
    }
    misses_ = std::min(misses_ + miss_weight, 2 * most_misses);
    if (misses_ > most_misses) last_miss = sample.time;
    return may_be_stopped || misses_ <= most_misses;
  };
  std::erase_if(samples, is_lost);
  update_plan(false);
  if (plan_ && !std::ranges::equal(plan_->roots, before.roots)) {
    misses_ = std::min(misses_, most_misses / 2);
  } else if (last_miss) {
    feedback_.note_need_of_stop(*last_miss);
  }
}

void CopyFeed::update_plan(bool is_paused) {
  ThreadPlan plan = {is_paused ? 1U : 0U, feedback_.root() != 0 ? feedback_.root() + slack_above_root : 0};
  std::ranges::copy(process_.roots_of(process_.inner_id_of(thread_, files_)), std::begin(plan.roots));
  const ThreadPlan known = plan_.value_or(ThreadPlan());
  if (std::memcmp(&plan, &known, sizeof plan) != 0 && context_.kernel_copier->set_plan(thread_, plan)) plan_ = plan;
}

void CopyFeed::pause() {
  if (process_.is_on()) update_plan(true);
}

void CopyFeed::resume() {
  if (!process_.is_on() || !plan_ || plan_->is_paused == 0) return;
  update_plan(false);
  resumed_ = Clock::now();
  misses_ = 0;
}

}  // namespace sampler::attach
