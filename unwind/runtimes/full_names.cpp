#include "unwind/runtimes/full_names.h"

#include "attach/sampling_stats.h"

namespace sampler::unwind {

using namespace std::chrono_literals;

void FullNames::follow() {
  if (attach::Clock::now() >= next_reading_) read();
}

void FullNames::read() {
  const attach::Time start = attach::Clock::now();
  attach::ThreadNames names;
  list_(names);
  std::erase_if(names, [](const auto& entry) { return entry.second.empty(); });
  // Choosing threads by name relies on these readings, so they never become much rarer.
  interval_ = names != *names_ ? 100ms : std::clamp<attach::Duration>(2 * interval_, 100ms, 1s);
  if (names != *names_) {
    names_ = std::make_shared<const attach::ThreadNames>(std::move(names));
    process_.feedback().set_thread_names(names_);
  }
  forget_ended_threads();
  const attach::Duration cost = attach::Clock::now() - start;
  next_reading_ = start + std::clamp<attach::Duration>(200 * cost, interval_, 100ms + 10 * cost + 1s);
  next_urgent_reading_ = std::max(next_urgent_reading_, start - 1s) + 20 * cost;
}

// The engine and every sample on its way share a thread's label.
void FullNames::forget_ended_threads() {
  std::erase_if(threads_, [&](const auto& entry) {
    const Thread& thread = entry.second;
    return !names_->contains(thread.inner_id) &&
           thread.of_system.use_count() == (thread.full == thread.of_system ? 2 : 1);
  });
}

attach::ThreadId FullNames::inner_id_of(attach::ThreadId thread) {
  if (!is_in_container_) is_in_container_ = process_.inner_id(process_.id()) != process_.id();
  return *is_in_container_ ? process_.inner_id(thread) : thread;
}

std::shared_ptr<const attach::ThreadLabel> FullNames::of(const std::shared_ptr<const attach::ThreadLabel>& thread) {
  if (threads_.size() > attach::max_threads) threads_.clear();
  Thread& known = threads_[thread->thread_id];
  const bool is_relabelled = known.of_system != thread && (!known.of_system || *known.of_system != *thread);
  const bool is_renamed =
      is_relabelled && (!known.of_system || known.of_system->thread_name != thread->thread_name);
  const bool was_seen = known.of_system != nullptr;
  const attach::Time now = attach::Clock::now();
  if (is_renamed) known = {thread, thread, inner_id_of(thread->thread_id), now};
  known.of_system = thread;
  // A new thread may run for a moment before its runtime lists it.
  const bool is_awaited = !names_->contains(known.inner_id) && now < known.named + 50ms;
  if (((is_renamed && was_seen) || is_awaited) && now >= next_urgent_reading_) read();

  // One that has ended keeps its name.
  const auto listed = names_->find(known.inner_id);
  const std::string& name = listed != names_->end() ? listed->second : known.full->thread_name;
  if (is_relabelled || name != known.full->thread_name) {
    attach::ThreadLabel label = *thread;
    label.thread_name = name;
    known.full = std::make_shared<const attach::ThreadLabel>(std::move(label));
  }
  return known.full;
}

}  // namespace sampler::unwind
