#include "attach/windows/suspend/sampled_process.h"

namespace sampler::attach {

using namespace std::chrono_literals;

SampledProcess::SampledProcess(std::shared_ptr<WindowsProcess> process, const SamplingOptions& options,
                               BatchSink& sink, bool is_new)
    : process_(std::move(process)), options_(options), sink_(sink), threads_are_new_(is_new), images_(*process_) {
  // An empty batch, so that the sink opens the modules while they are sure to be there.
  flush(false);
}

void SampledProcess::update_threads(const std::vector<ListedThread>& listed, SamplingStats& stats) {
  for (auto next = threads_.begin(); next != threads_.end();) {
    SampledThread& thread = next->second;
    const bool has_exited = thread.has_exited();
    has_exited ? thread.charge_until(Clock::now(), samples_) : thread.read_name();
    next = has_exited ? threads_.erase(next) : std::next(next);
  }
  for (const ListedThread& thread : listed) {
    if (thread.process != process_->id() || threads_.contains(thread.id)) continue;
    stats.threads_were_many |= threads_.size() >= max_threads;
    auto reader = threads_.size() < max_threads ? ThreadReader::open(*process_, thread.id) : nullptr;
    if (reader && !reader->has_exited())
      threads_.try_emplace(thread.id, std::move(reader), options_, threads_are_new_);
  }
  threads_are_new_ = true;
}

void SampledProcess::tick(Time now, SamplingStats& stats) {
  for (auto& [id, thread] : threads_) thread.tick(now, stats, samples_);
  if (!samples_.empty() && now >= next_flush_) flush(false);
}

void SampledProcess::charge_until(Time now, bool is_last) {
  for (auto& [id, thread] : threads_) thread.charge_until(now, samples_);
  flush(is_last);
}

void SampledProcess::flush(bool is_last) {
  const Time start = Clock::now();
  const MemoryMap before = images_.map();
  images_.read();
  for (const RawSample& sample : samples_) {
    const std::uint64_t pc = sample.snapshot.registers.pc();
    if (sample.kind == RawSample::Kind::new_stack && find_region(images_.map(), pc) == nullptr)
      images_.note_code_at(pc);
  }
  MemoryMap code = history_.advance(before, images_.map());
  if (!code_ || *code_ != code) code_ = std::make_shared<const MemoryMap>(std::move(code));
  sink_.accept({process_, code_, std::exchange(samples_, {}), is_last});
  next_flush_ = start + std::clamp<Duration>(20 * (Clock::now() - start), 20ms, 500ms);
}

}  // namespace sampler::attach
