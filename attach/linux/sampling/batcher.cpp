#include "attach/linux/sampling/batcher.h"

#include <algorithm>
#include <iterator>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {
namespace {

constexpr Duration map_interval = std::chrono::milliseconds(20);
constexpr Duration volatile_time = std::chrono::seconds(5);
constexpr Duration hurry_time = std::chrono::seconds(1);
constexpr Duration steady_after = std::chrono::milliseconds(200);
constexpr std::size_t most_stack_bytes = 4U << 20;

// A process with thousands of threads has a map that takes milliseconds to parse.
MemoryMap parse_in_pieces(std::string_view text, const BetweenReads& between_reads) {
  constexpr std::size_t piece_size = 8192;
  MemoryMap map;
  map.reserve(static_cast<std::size_t>(std::ranges::count(text, '\n')));
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n', piece_size), text.size() - 1) + 1;
    parse_more_maps(text.substr(0, size), map);
    text.remove_prefix(size);
    between_reads();
  }
  return map;
}

}  // namespace

Batcher::Batcher(std::shared_ptr<LinuxProcess> process, BatchSink& sink, BetweenReads between_reads)
    : process_(std::move(process)),
      sink_(sink),
      between_reads_(std::move(between_reads)),
      volatile_until_(Clock::now() + 5 * map_interval) {
  // An empty batch, so that the sink opens the modules while they are sure to be there.
  flush(false);
}

void Batcher::add(RawSample sample) {
  if (samples_.empty())
    due_ = std::min(due_, is_hurried(Clock::now()) ? Clock::now() : last_reading_ + map_interval);
  if (sample.kind == RawSample::Kind::new_stack) {
    hurried_until_ = std::max(hurried_until_, sample.feedback->last_late_walk() + hurry_time);
    const Region* code = find_region(map_, sample.snapshot.registers.pc());
    if (code == nullptr || !code->executable) expect_change();
    stack_bytes_ += copied_bytes(sample);
  }
  samples_.push_back(std::move(sample));
}

void Batcher::note_exec() {
  has_called_exec_ = true;
  new_code_.clear();
  expect_change();
}

// A JIT can map code thousands of times a second, and the sink has no use for that once the process is gone.
void Batcher::note_code(Region region) {
  constexpr std::size_t most_news = 1000;
  if (region.inode == 0 && region.path.empty()) return;
  if (new_code_.size() < most_news) new_code_.push_back(std::move(region));
  expect_change();
}

MemoryMap Batcher::with_news(MemoryMap map) const {
  if (has_called_exec_) map.clear();
  for (const Region& region : new_code_) map_over(map, region);
  return map;
}

std::shared_ptr<const MemoryMap> Batcher::latest_code() const {
  if (!has_news() && code_is_current_) return code_;
  MemoryMap code;
  std::ranges::copy_if(map_, std::back_inserter(code), &Region::executable);
  return std::make_shared<const MemoryMap>(with_news(std::move(code)));
}

void Batcher::flush_if_due(Time now) {
  if ((now >= due_ && pacer_.allows(now)) || stack_bytes_ > most_stack_bytes) flush(false);
}

void Batcher::flush_if_full() {
  if (stack_bytes_ > most_stack_bytes) flush(false);
}

void Batcher::read_map() {
  // Opened anew each time: a descriptor from before an `exec` shows the old address space.
  const auto read = [&] { return read_text(process_->task_folder(), process_->live_path("maps"), between_reads_); };
  std::string text = read();
  if (text.empty() && process_->find_live_thread()) text = read();
  std::optional<MemoryMap> told = text.empty() && has_news() ? std::optional(with_news(map_)) : std::nullopt;
  has_called_exec_ = false;
  const std::vector<Region> news = std::exchange(new_code_, {});

  const bool changed = told || (!text.empty() && text != map_text_);
  const Time now = Clock::now();
  const bool is_late = now - std::exchange(last_reading_, now) > map_interval / 2 && is_volatile(now);
  if (!changed && code_is_current_ && !is_late && news.empty()) return history_.advance(now);
  MemoryMap latest = told ? std::move(*told) : changed ? parse_in_pieces(text, between_reads_) : map_;
  if (changed) process_->memory().follow(latest);
  between_reads_();
  MemoryMap code = history_.advance(map_, latest, is_late, now, news);
  if (history_.has_lost_code()) volatile_until_ = now + volatile_time;
  if (!code_ || *code_ != code) code_ = std::make_shared<const MemoryMap>(std::move(code));
  code_is_current_ = !changed && !is_late && !history_.has_doubts();
  map_ = std::move(latest);
  if (changed) map_text_ = std::move(text);
  if (changed) last_change_ = now;
}

void Batcher::flush(bool last) {
  // Samples that arrive during the reading wait for the next one.
  std::vector<RawSample> samples = std::exchange(samples_, {});
  stack_bytes_ = 0;
  due_ = Time::max();
  // A map that has long stayed as it is gets less of our time.
  const bool is_steady = Clock::now() > std::max(last_change_ + steady_after, hurried_until_);
  const int pause_per_reading = is_steady ? 79 : 19;  // an eightieth of our time, or a twentieth
  pacer_.run([&] { read_map(); }, pause_per_reading);
  sink_.accept({process_, code_, std::move(samples), last});
}

}  // namespace sampler::attach
