#include "cli/resolve/event_queue.h"

namespace sampler::cli {

Sample event_sample(unwind::StackedEvent event, std::shared_ptr<const attach::ThreadLabel> thread,
                    std::string holder) {
  const Stack::Kind kind = event.frames.empty() ? Stack::Kind::unsampled : Stack::Kind::unwound;
  return {std::move(thread),
          event.start,
          event.end,
          std::make_shared<const Stack>(Stack{kind, event.walk_end, std::move(event.frames)}),
          {.event = event.kind, .type = std::move(event.type), .holder = std::move(holder)},
          {.events = event.is_continued ? 0U : 1U, .amount = event.amount}};
}

EventQueue::EventQueue(unwind::RuntimeSet& runtimes, const attach::ThreadFilter& wants_thread)
    : runtimes_(runtimes),
      process_(*runtimes.context().process),
      wants_thread_(wants_thread),
      is_in_container_(process_.is_alive() && process_.inner_id(process_.id()) != process_.id()),
      latest_(std::make_shared<const attach::ThreadLabel>(attach::ThreadLabel{process_.id()})) {}

void EventQueue::note_thread(const std::shared_ptr<const attach::ThreadLabel>& thread) {
  if (thread == latest_) return;
  latest_ = thread;
  if (inner_ids_.size() > attach::max_threads || threads_.size() > attach::max_threads) {
    inner_ids_.clear();
    threads_.clear();
  }
  const auto [known, is_new] = inner_ids_.try_emplace(thread->thread_id, thread->thread_id);
  if (is_new && is_in_container_) known->second = process_.inner_id(thread->thread_id);
  threads_[known->second] = {thread};
}

// One that no tick has caught has only the name that its runtime gave it.
const EventQueue::Thread& EventQueue::thread_with(attach::ThreadId inner_id) {
  const auto [known, is_new] = threads_.try_emplace(inner_id);
  if (!is_new) return known->second;
  attach::ThreadLabel label = *latest_;
  label.thread_id = is_in_container_ ? 0 : inner_id;
  label.thread_name = process_.feedback().thread_name(inner_id);
  const bool is_wanted = attach::passes(wants_thread_, label, "");
  return known->second = {std::make_shared<const attach::ThreadLabel>(std::move(label)), is_wanted};
}

std::string EventQueue::name_of_holder(attach::ThreadId inner_id) {
  if (inner_id == 0) return {};
  // One that was given no name has that of its process.
  const attach::ThreadLabel& thread = *thread_with(inner_id).label;
  const bool has_name = !thread.thread_name.empty() && thread.thread_name != thread.process_name;
  return has_name ? thread.thread_name : "thread " + std::to_string(inner_id);
}

void EventQueue::give_out_until(attach::Time time, SampleSink& sink) {
  runtimes_.take_events(events_);
  for (; !events_.empty() && events_.front().end <= time; events_.pop_front()) {
    std::string holder = name_of_holder(events_.front().holder);
    const Thread& thread = thread_with(events_.front().thread);
    if (thread.is_wanted) sink.add(event_sample(std::move(events_.front()), thread.label, std::move(holder)));
  }
}

void EventQueue::list_modules(std::unordered_set<symbols::ModuleId>& modules) const {
  for (const unwind::StackedEvent& event : events_) {
    for (const unwind::Frame& frame : event.frames) modules.insert(frame.code);
  }
}

}  // namespace sampler::cli
