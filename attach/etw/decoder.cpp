#include "attach/etw/decoder.h"

#include "attach/base/paths.h"

namespace sampler::attach::etw {
namespace {

constexpr ProcessId unknown_process = -1;
constexpr ProcessId system_process = 4;
constexpr std::size_t largest_batch = 4096;

// ETW does not say where a walk broke off. Every thread starts in ntdll, or else is the kernel's own.
bool reaches_root(const std::vector<std::uint64_t>& frames, const MemoryMap& code, ProcessId process) {
  const Region* outermost = frames.size() > 1 ? find_region(code, frames.back()) : nullptr;
  if (outermost == nullptr) return false;
  if (outermost->image->is_kernel) return process == 0 || process == system_process;
  return in_lower_case(file_name_of(outermost->path)) == "ntdll.dll";
}

const std::shared_ptr<const ThreadLabel>& label_of(KnownThread& thread) {
  if (thread.label) return thread.label;
  const std::string process = thread.process->name.empty() ? "[unknown]" : thread.process->name;
  return thread.label = std::make_shared<const ThreadLabel>(ThreadLabel{
             thread.process->process->id(), thread.id, process, thread.name.empty() ? process : thread.name});
}

// If images overlap, the event of an unload was lost, and neither can be trusted.
void drop_overlaps(MemoryMap& code) {
  std::ranges::sort(code, {}, &Region::start);
  Region* furthest = nullptr;
  for (Region& region : code) {
    if (furthest != nullptr && furthest->end > region.start) furthest->executable = region.executable = false;
    if (furthest == nullptr || region.end > furthest->end) furthest = &region;
  }
  std::erase_if(code, [](const Region& region) { return !region.executable; });
}

}  // namespace

Decoder::Decoder(Options options, BatchSink& sink)
    : options_(std::move(options)), sink_(sink), machine_(options_.scope), joiner_(machine_, options_.interval) {}

void Decoder::add(Event event) {
  if (event.provider == Provider::perf_info || event.provider == Provider::stack_walk) return joiner_.add(event);
  const Time time = time_of(event.stamp, options_.frequency);
  machine_.add(std::move(event), time);
}

void Decoder::release(Stamp stamp, SamplingStats& stats) {
  while (auto joined = joiner_.take(stamp)) hand_over(std::move(*joined), stats);
  const Time time = time_of(stamp, options_.frequency);
  for (auto next = outlets_.begin(); next != outlets_.end();) {
    const bool has_ended = next->first->ended < time;
    flush(next->second, has_ended);
    next = has_ended ? outlets_.erase(next) : std::next(next);
  }
  machine_.forget_before(time);
}

void Decoder::finish() {
  for (auto& [process, outlet] : std::exchange(outlets_, {})) flush(outlet, true);
}

void Decoder::hand_over(JoinedSample joined, SamplingStats& stats) {
  KnownThread& thread = *joined.thread;
  if (!thread.process) thread.process = machine_.process(unknown_process);
  if (!thread.process->is_wanted || (options_.wants_thread && !options_.wants_thread(*label_of(thread)))) return;
  const auto [entry, is_new] = outlets_.try_emplace(thread.process);
  Outlet& outlet = entry->second;
  if (is_new) outlet.batch.process = thread.process->process;
  stats.new_processes += is_new ? 1 : 0;
  ++stats.event_samples;
  ++stats.ticks;
  interval_ = joined.weight;
  options_.spend(joined.frames.size() * sizeof(std::uint64_t));

  RawSample sample = {RawSample::Kind::new_stack, label_of(thread), thread.feedback, joined.weight, 1};
  sample.source = RawSample::Source::event;
  sample.snapshot.time = time_of(joined.stamp, options_.frequency);
  update_code(*thread.process, sample.snapshot.time, outlet);
  sample.snapshot.ready_frames_are_truncated =
      !reaches_root(joined.frames, *outlet.batch.code, outlet.batch.process->id());
  sample.snapshot.ready_frames = std::move(joined.frames);
  outlet.batch.samples.push_back(std::move(sample));
  if (outlet.batch.samples.size() >= largest_batch) flush(outlet, false);
}

void Decoder::update_code(const KnownProcess& process, Time time, Outlet& outlet) {
  const std::uint64_t version = process.images.version() + machine_.kernel().version();
  if (time < outlet.code_until && version == outlet.code_version) return;
  flush(outlet, false);
  constexpr std::uint64_t per_image = 16;
  options_.spend(per_image * (process.images.size() + machine_.kernel().size()));
  MemoryMap code;
  outlet.code_until = Time::max();
  outlet.code_version = version;
  process.images.list(time, code, outlet.code_until);
  machine_.kernel().list(time, code, outlet.code_until);
  for (const Region& region : code) options_.spend(region.path.size() / per_image);
  drop_overlaps(code);
  outlet.batch.code = std::make_shared<const MemoryMap>(std::move(code));
}

void Decoder::flush(Outlet& outlet, bool is_last) {
  Batch& batch = outlet.batch;
  if (!batch.samples.empty() || is_last)
    sink_.accept({batch.process, batch.code, std::exchange(batch.samples, {}), is_last});
}

}  // namespace sampler::attach::etw
