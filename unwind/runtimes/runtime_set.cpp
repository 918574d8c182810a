#include "unwind/runtimes/runtime_set.h"

#include <thread>

namespace sampler::unwind {

void RuntimeSet::detect(const symbols::AddressSpace& space) {
  for (std::size_t index = 0; index < detectors_.size(); ++index) {
    const auto is_known = [&](const auto& entry) { return entry.first == index && entry.second.is_there; };
    if (std::ranges::any_of(all_, is_known)) continue;
    auto runtime = detectors_[index](context_, space);
    if (!runtime) continue;
    all_.emplace(index, Found{std::move(runtime)});
    for (const symbols::MappedCode& code : space.code()) known_modules_.insert(code.module->id());
  }
  list_steppers();
}

void RuntimeSet::list_steppers() {
  steppers_.clear();
  for (const auto& [index, found] : all_) {
    if (found.is_there) steppers_.push_back(found.runtime.get());
  }
}

// One that has gone is kept for the samples that still wait for it.
void RuntimeSet::catch_up(const symbols::AddressSpace& space) {
  for (auto& [index, found] : all_) {
    if (found.runtime->catch_up(space) || !std::exchange(found.is_there, false)) continue;
    found.runtime->stop();
    list_steppers();
  }
  if (!steppers_.empty()) full_names_.follow();
}

void RuntimeSet::stop() {
  for (const auto& [index, found] : all_) found.runtime->stop();
}

void RuntimeSet::finish(const symbols::AddressSpace& space) {
  stop();
  for (catch_up(space); known_until() != attach::Time::max(); catch_up(space))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

attach::Time RuntimeSet::known_until() const {
  attach::Time earliest = attach::Time::max();
  for (const auto& [index, found] : all_) earliest = std::min(earliest, found.runtime->known_until());
  return earliest;
}

RuntimeState RuntimeSet::resolve(const WalkedSample& sample) {
  RuntimeState state;
  for (const auto& [index, found] : all_) found.runtime->resolve(sample, state);
  return state;
}

std::vector<Pause> RuntimeSet::pauses_between(attach::Time start, attach::Time end) const {
  for (const auto& [index, found] : all_) {
    if (auto pauses = found.runtime->pauses_between(start, end); !pauses.empty()) return pauses;
  }
  return {};
}

void RuntimeSet::take_events(std::deque<StackedEvent>& events) {
  for (const auto& [index, found] : all_) found.runtime->take_events(events);
}

void RuntimeSet::add_to(RuntimeReport& report) {
  for (const auto& [index, found] : all_) found.runtime->add_to(report);
}

RuntimeThreads RuntimeSet::read_waits(const Look& look) {
  RuntimeThreads threads;
  for (const auto& [index, found] : all_) {
    if (found.is_there) found.runtime->read_waits(look, threads);
  }
  return threads;
}

std::vector<Task> RuntimeSet::read_tasks(const Look& look) {
  std::vector<Task> tasks;
  for (const auto& [index, found] : all_) {
    if (found.is_there) found.runtime->read_tasks(look, tasks);
  }
  return tasks;
}

void RuntimeSet::list_thread_names(attach::ThreadNames& names) {
  for (const auto& [index, found] : all_) {
    if (found.is_there) found.runtime->list_thread_names(names);
  }
}

std::shared_ptr<const attach::ThreadLabel> RuntimeSet::with_full_name(
    const std::shared_ptr<const attach::ThreadLabel>& thread) {
  return all_.empty() ? thread : full_names_.of(thread);
}

}  // namespace sampler::unwind
