#include "attach/linux/sampling/sampled_process.h"

#include <algorithm>

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t always_watched = 16;
constexpr std::size_t looks_per_turn = 32;  // of a queue, for each millisecond of the period
constexpr Duration dormant_after = 1s;
constexpr Duration clock_interval = 10ms;
constexpr Duration quiet_after = 250ms;
constexpr Duration visit_interval = 1s;
// Where events bring each thread to our notice, this much CPU time is not worth a search.
constexpr Duration worth_a_search = 40ms;

}  // namespace

SampledProcess::SampledProcess(SamplingContext& context, const std::shared_ptr<LinuxProcess>& process, bool is_new)
    : context_(context),
      shared_{process, Batcher(process, context.sink, context.stops.between_reads()), process->name(),
              StopGuard(*process, context.options.force_stops), ProcessCopies(context, *process)},
      next_charging_(context.tick.time + 1s) {
  ++context.processes;
  shared_.copies.follow_readers();
  identify(context.tick.time);
  list_threads(is_new);
  if (is_new) return;
  // Thousands of threads take long to look at, and the first tick should not be spent on that.
  std::erase_if(active_, [&](SampledThread* thread) {
    if (threads_.size() <= always_watched || !thread->starts_asleep()) return false;
    thread->rest();
    thread->is_in_active_queue = false;
    dormant_.push_back(thread);
    return true;
  });
  for (SampledThread* thread : active_) thread->start_counting();
  cpu_at_start_ = process->cpu_time().value_or(Duration());
  read_children_cpu();
  children_cpu_at_start_ = children_cpu_;
}

void SampledProcess::succeed(const YoungProcess& young) {
  shared_.cpu_seen += young.charged();
  for (const auto& [id, earlier] : young.threads()) {
    SampledThread* thread = find_thread(id);
    if (thread == nullptr) continue;
    shared_.cpu_seen -= earlier.charged;
    thread->note_charged(earlier.charged);
    thread->note_name(earlier.name);
  }
}

// A process takes its title, and is put into its cgroup, soon after its start.
void SampledProcess::identify(Time now) {
  if (now > found_) shared_.title = process().title(shared_.name);
  context_.throttling.add(process());
  shared_.next_identification = now + std::clamp<Duration>(2 * (now - found_), 20ms, 5s);
}

void SampledProcess::cover_threads(Time deadline) {
  for (; !uncovered_.empty() && Clock::now() < deadline; uncovered_.pop_back()) {
    if (SampledThread* thread = find_thread(uncovered_.back()))
      is_all_covered_ &= thread->cover() || thread->is_gone();
    context_.stops.capture_stopped();
  }
}

void SampledProcess::add_code(const Region& region) {
  context_.last_news = context_.tick.time;
  shared_.batcher.note_code(region);
}

SampledThread* SampledProcess::find_thread(ThreadId id) const {
  const auto found = threads_.find(id);
  return found != threads_.end() ? found->second.get() : nullptr;
}

// Null past the limit.
SampledThread* SampledProcess::start_thread(ThreadId id, bool is_new) {
  context_.stats.threads_were_many |= context_.threads >= max_threads;
  if (context_.threads >= max_threads) return nullptr;
  SampledThread* thread = (threads_[id] = std::make_unique<SampledThread>(context_, shared_, id, is_new)).get();
  active_.push_back(thread);
  return thread;
}

void SampledProcess::add_sample(const SampleRecord& sample) {
  last_stir_ = sample.origin.when();
  SampledThread* thread = find_thread(sample.origin.task.thread);
  if (thread == nullptr || thread->is_gone()) return;
  thread->add_record(sample);
  activate(thread);
}

void SampledProcess::activate(SampledThread* thread) {
  if (std::exchange(thread->is_in_active_queue, true)) return;
  if (std::erase(idle_, thread) == 0) std::erase(dormant_, thread);
  active_.push_back(thread);
}

void SampledProcess::add_thread(ThreadId parent, ThreadId id, Time /*time*/) {
  SampledThread* thread = threads_.contains(id) ? nullptr : start_thread(id, true);
  if (thread == nullptr) return;
  last_stir_ = Clock::now();
  const SampledThread* from = find_thread(parent);
  thread->note_name(from != nullptr && !from->name().empty() ? from->name() : shared_.name);
  thread->cover();
  context_.last_news = context_.tick.time;
  // Only a stop gives all its frames, and then its stack must be in the map.
  if (process().feedback().readers_version() == 0 || shared_.copies.has_interpreter()) return;
  context_.needs_every_tick();
  shared_.batcher.expect_change();
}

void SampledProcess::rename(ThreadId id, std::string_view name) {
  if (SampledThread* thread = find_thread(id)) thread->note_name(name);
}

void SampledProcess::exec(std::string_view name, Time /*time*/) {
  if (SampledThread* main = find_thread(process().id()); main != nullptr) main->charge_records();
  shared_.batcher.note_exec();
  shared_.next_identification = {};
  list_is_doubtful_ = true;
  last_stir_ = found_ = context_.tick.time;
  rename(process().id(), name);
}

void SampledProcess::end_thread(ThreadId id, Time /*time*/) {
  SampledThread* thread = find_thread(id);
  if (thread == nullptr) return;
  thread->close(context_.tick.time);
  some_gone_ = true;
  last_stir_ = Clock::now();
}

Heritage SampledProcess::heritage_of_child(ThreadId parent) const {
  const SampledThread* thread = find_thread(parent);
  return {shared_.process, shared_.batcher.latest_code(),
          thread != nullptr && !thread->name().empty() ? thread->name() : shared_.name, shared_.title,
          process().feedback().readers_version() > 0};
}

bool SampledProcess::counts_children() const {
  const SamplingOptions& options = context_.options;
  return options.children || (process().was_selected && (options.selector.all || options.selector.has_groups()));
}

void SampledProcess::read_children_cpu() {
  if (counts_children()) children_cpu_ = process().children_cpu_time().value_or(children_cpu_);
}

void SampledProcess::list_threads(bool are_new) {
  std::vector<ThreadId> ids = process().list_threads(context_.stops.between_reads());
  context_.stops.account();
  std::ranges::sort(ids);
  for (const auto& [id, thread] : threads_) {
    if (std::ranges::binary_search(ids, id)) continue;
    thread->close(context_.tick.previous);
    some_gone_ = true;
    context_.stops.serve_awaited();
  }
  remove_gone();
  // An exited main thread stays in the list. It is back if it is the only one: another has called `exec`.
  const bool revived = main_exited_ && ids.size() == 1 && process().find_live_thread();
  if (revived) main_exited_ = false;
  for (const ThreadId id : ids) {
    if (threads_.contains(id) || (main_exited_ && id == process().id())) continue;
    // The record of its exit comes long before it leaves the list, if it has much memory to give back.
    if (context_.shared_events != nullptr && are_new && process().is_exiting(id)) continue;
    SampledThread* thread = start_thread(id, are_new && !revived);
    if (thread == nullptr) break;
    // The record of its birth may not have been read yet.
    if (context_.shared_events != nullptr)
      context_.shared_events->covers(id) ? void(thread->cover()) : uncovered_.push_back(id);
    // Its stack is in the map by now.
    if (are_new) shared_.batcher.expect_change();
    if (are_new) context_.needs_every_tick();
    context_.stops.serve_awaited();
  }
  list_is_doubtful_ = false;
}

void SampledProcess::remove_gone() {
  if (!std::exchange(some_gone_, false)) return;
  for (Queue* queue : {&active_, &idle_, &dormant_}) std::erase_if(*queue, std::mem_fn(&SampledThread::is_gone));
  const auto main = threads_.find(process().id());
  if (main != threads_.end() && main->second->is_gone()) main_exited_ = true;
  std::erase_if(threads_, [](const auto& entry) { return entry.second->is_gone(); });
}

// One tick can copy thousands of stacks.
bool SampledProcess::has_room() {
  shared_.batcher.flush_if_full();
  context_.stops.account();
  return !context_.sink.feedback.is_behind();
}

void SampledProcess::look_at(Queue& queue, std::size_t most) {
  for (std::size_t left = std::min(most, queue.size()); left > 0 && has_room(); --left) {
    SampledThread* thread = queue.front();
    queue.pop_front();
    const SampledThread::LookResult activity = thread->look();
    thread->is_in_active_queue = activity == SampledThread::LookResult::active;
    if (activity == SampledThread::LookResult::gone) {
      thread->close(context_.tick.previous);
      some_gone_ = true;
    } else if (activity == SampledThread::LookResult::active) {
      active_.push_back(thread);
    } else if (idle_.size() < always_watched || context_.tick.time - thread->last_active() < dormant_after) {
      idle_.push_back(thread);
    } else {
      thread->rest();
      dormant_.push_back(thread);
    }
    if (left > 1) context_.stops.serve_awaited();
  }
}

// Among many processes, one that has not run lately is not looked at until an event or its CPU clock shows that it
// has.
bool SampledProcess::is_quiet(Time now) {
  if (context_.processes <= always_watched || !active_.empty() || now < last_stir_ + quiet_after) return false;
  if (is_all_covered_ && uncovered_.empty()) {
    if (now < next_visit_) return true;
    next_visit_ = now + visit_interval / 2 + Duration(context_.random() % visit_interval.count());
    return false;
  }
  if (now < next_visit_) return true;
  next_visit_ = now + std::min<Duration>(clock_interval, 50us * context_.processes);
  const auto clock = process().read_clock();
  const auto before = std::exchange(quiet_clock_, clock);
  // One look is enough for a timer that has woken it.
  if (!clock || !before || *clock - *before > 200us) last_stir_ = now;
  return clock && clock == before;
}

void SampledProcess::follow_runtimes_names() {
  const unsigned version = process().feedback().names_version();
  if (!context_.options.wants_thread || std::exchange(names_version_, version) == version) return;
  for (const auto& [id, thread] : threads_) {
    context_.stops.serve_awaited();
    if (thread->take_runtimes_name()) activate(thread.get());
  }
}

void SampledProcess::tick() {
  const Time now = context_.tick.time;
  follow_runtimes_names();
  shared_.copies.follow_readers();
  if (is_quiet(now)) {
    if (context_.options.mode == Mode::wall) update_waits();
    return;
  }
  remove_gone();
  if (now >= shared_.next_identification && (!active_.empty() || now < found_ + visit_interval)) identify(now);
  const std::size_t expected = threads_.size() + (main_exited_ ? 1 : 0);
  if (listing_.allows(now) && (list_is_doubtful_ || process().count_threads() != expected)) {
    listing_.run([&] { list_threads(true); });
    flush_if_due(now);
  }
  // Read before the threads' own counters, so that it never shows more than they will.
  const bool read_clock = now >= next_clock_reading_;
  const auto cpu_clock = read_clock ? process().cpu_time() : std::nullopt;
  // Every map is doubted at first, but the shared events tell of each change.
  if (shared_.batcher.is_hurried(now) && !(is_all_covered_ && now < found_ + 150ms)) context_.needs_every_tick();
  if (read_clock) read_children_cpu();
  if (read_clock) next_clock_reading_ = now + clock_interval * (1 + threads_.size() / 300);

  // Active threads come last, so that little is left to do while they are held.
  const std::size_t active = active_.size();
  const Duration since = std::clamp<Duration>((now - context_.tick.previous) / 4, context_.options.period,
                                              context_.options.period + 5ms);
  const std::size_t turn = looks_per_turn * static_cast<std::size_t>(std::max<Duration::rep>(since / 1ms, 1));
  look_at(idle_, turn);
  const std::size_t searched = std::min(idle_.size() < always_watched ? dormant_.size() : left_to_search_, turn);
  look_at(dormant_, searched);
  if (context_.options.mode == Mode::wall) update_waits();
  look_at(active_, active);

  left_to_search_ -= std::min(left_to_search_, searched);
  search_dormant(cpu_clock);
  remove_gone();
  if (threads_.empty()) list_threads(true);
}

void SampledProcess::search_dormant(std::optional<Duration> cpu_clock) {
  if (!cpu_clock) return;
  const bool is_covered = is_all_covered_ && uncovered_.empty();
  const Duration missing = unexplained(*cpu_clock) - cpu_of_vanished_ - (is_covered ? worth_a_search : Duration());
  if (missing <= Duration()) {
    left_to_search_ = 0;
    sought_ = {};
  } else if (left_to_search_ == 0) {
    // What a whole round did not find was used by threads that have exited.
    const Duration vanished = std::min(sought_, missing);
    cpu_of_vanished_ += vanished;
    if (vanished > Duration() && !is_covered) context_.needs_every_tick();
    sought_ = missing - vanished;
    if (sought_ > Duration()) left_to_search_ = dormant_.size();
    // One thread may have ended and another begun, leaving the count as it was.
    list_is_doubtful_ = sought_ > Duration();
  }
}

void SampledProcess::update_waits() {
  const Time now = context_.tick.time;
  if (now < next_wait_update_) return;
  next_wait_update_ = now + 20ms * (1 + threads_.size() / 1000);
  const bool charge = now >= next_charging_;
  if (charge) next_charging_ = now + 1s;
  for (const auto& [id, thread] : threads_) {
    if (!has_room()) return;
    thread->update_wait(charge);
    context_.stops.serve_awaited();
  }
}

void SampledProcess::add_unseen(const std::string& process_name, const std::string& thread_name, Duration cpu,
                                RawSample::Kind kind) {
  if (context_.options.mode != Mode::cpu || cpu <= Duration()) return;
  const std::string title = process_name == shared_.name ? shared_.title : "";
  ThreadLedger ledger(context_, shared_.batcher, {process().id(), 0, process_name, thread_name, title}, true);
  ledger.used_cpu(cpu, interval_start_);
  ledger.write_off(kind);
}

// Wide events have given that time to other samples.
void SampledProcess::add_exited_threads(Duration cpu) {
  if (!context_.has_wide_events()) add_unseen(shared_.name, "[exited threads]", cpu);
}

void SampledProcess::end_interval() {
  for (const auto& [id, thread] : threads_) thread->charge_wait();
  for (SampledThread* thread : active_) thread->charge_records();
  add_exited_threads(cpu_of_vanished_);
  shared_.cpu_seen += std::exchange(cpu_of_vanished_, {});
  interval_start_ = context_.tick.time;
  read_children_cpu();
  shared_.batcher.flush_now();
  context_.stops.account();
}

void SampledProcess::close(Time time) {
  const auto cpu_clock = process().cpu_time();
  read_children_cpu();
  for (const auto& [id, thread] : threads_) thread->close(time);
  const Duration unseen = std::max(cpu_clock ? unexplained(*cpu_clock) : cpu_of_vanished_, Duration());
  add_exited_threads(unseen);
  shared_.cpu_seen += unseen;
}

}  // namespace sampler::attach
