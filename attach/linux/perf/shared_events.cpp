#include "attach/linux/perf/shared_events.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// Each takes a descriptor, and about 2 KB of the kernel's memory.
std::size_t most_shared_events() { return std::min<std::size_t>(descriptor_limit() / 4, 32'768); }

// A task keeps the period that it was born with. One that has run this long on a short one gets new events.
constexpr Duration most_oversampled = 50ms;

}  // namespace

std::unique_ptr<SharedEvents> SharedEvents::open(const EventAccess& access, EventPeriods periods,
                                                 bool follows_children) {
  auto events = std::make_unique<SharedEvents>(access, periods, follows_children);
  return events->rings_.all().empty() ? nullptr : std::move(events);
}

SharedEvents::SharedEvents(const EventAccess& access, EventPeriods periods, bool follows_children)
    : access_(access),
      periods_(periods),
      children_inherit_(follows_children),
      rings_(access),
      on_core_(rings_.all().size()) {
  // Before Linux 5.13, threads cannot inherit without children doing so.
  perf_event_attr trial = idle_attributes();
  trial.inherit = trial.inherit_thread = 1;
  if (!open_event(trial, 0, -1)) children_inherit_ = true;
}

// One for each CPU, or none.
std::vector<std::uint64_t> SharedEvents::open_timers(perf_event_attr attributes, int target, unsigned long flags,
                                                     Serial lineage) {
  std::vector<std::uint64_t> ids;
  if (timers_.size() + lineages_.size() + rings_.all().size() > most_shared_events()) return ids;
  CpuRings::ask_for_side_records(attributes);
  const Duration period(attributes.sample_period);
  for (const CpuRings::Ring& ring : rings_.all()) {
    const Duration drawn = EventPeriods::draw(period, period * (random_() % 2), random_);
    attributes.sample_period = static_cast<std::uint64_t>(drawn.count());
    UniqueFd event = open_event(attributes, target, ring.cpu, flags);
    // That CPU has gone offline.
    if (!event && errno == ENODEV) continue;
    std::uint64_t id = 0;
    if (!event || ::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.buffer->event()) != 0 ||
        ::ioctl(event.get(), PERF_EVENT_IOC_ID, &id) != 0) {
      close_timers(ids);
      return {};
    }
    if (program_) set_event_program(event.get(), *program_);
    timers_[id] = {std::move(event), lineage, drawn};
    ids.push_back(id);
  }
  note_period(period, Clock::now());
  return ids;
}

void SharedEvents::close_timers(const std::vector<std::uint64_t>& timers) {
  for (const std::uint64_t id : timers) timers_.erase(id);
}

bool SharedEvents::add_lineage(ThreadId root, const BirthPeriod& births, bool from_exec) {
  if (timers_.size() + lineages_.size() + rings_.all().size() > most_shared_events()) return false;
  // A task whose events are all inheritable trades them with its children. Ours would then go with a child that
  // exits, and their period could not be set any more.
  UniqueFd anchor = open_event(idle_attributes(), root, -1);
  perf_event_attr attributes = access_.sampling_attributes(births.period());
  attributes.inherit = attributes.context_switch = 1;
  attributes.inherit_thread = children_inherit_ ? 0 : 1;
  attributes.disabled = attributes.enable_on_exec = from_exec ? 1 : 0;
  std::vector<std::uint64_t> timers = open_timers(attributes, root, 0, last_serial_ + 1);
  if (timers.empty()) return false;
  lineages_.emplace(++last_serial_, Lineage{root, births, std::move(timers), std::move(anchor)});
  Member* member = join_lineage(root, last_serial_);
  member->oversampled = {};
  if (from_exec) member->life = {{}, births.period()};
  return true;
}

bool SharedEvents::cover_command(ProcessId command) {
  BirthPeriod births(periods_);
  births.start_short(Clock::now());
  return add_lineage(command, births, true);
}

void SharedEvents::cover_again(ThreadId thread) {
  const auto member = members_.find(thread);
  if (member == members_.end() || lineages_.at(member->second.lineage).root != thread) cover(thread);
}

// An event that has been inherited already goes without, so its thread needs a new one.
void SharedEvents::run_program(int program) {
  program_ = program;
  for (const auto& [id, timer] : timers_) set_event_program(timer.event.get(), program);
  program_since_ = Clock::now();
  for (const auto& [thread, member] : members_) {
    if (lineages_.at(member.lineage).root != thread) retire_soon(member.lineage);
  }
}

bool SharedEvents::add_wide(const std::string& name, int target, unsigned long flags) {
  perf_event_attr attributes = access_.sampling_attributes(periods_.usual);
  attributes.exclude_idle = 1;
  std::vector<std::uint64_t> timers = open_timers(attributes, target, flags, 0);
  if (timers.empty()) return false;
  close_timers(std::exchange(wide_[name].timers, std::move(timers)));
  return true;
}

bool SharedEvents::cover_cgroup(const std::string& folder) {
  const UniqueFd opened = open_at(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
  struct stat status = {};
  if (!opened || ::fstat(opened.get(), &status) != 0) return false;
  if (const auto known = wide_.find(folder); known != wide_.end() && known->second.inode == status.st_ino)
    return true;
  if (!add_wide(folder, opened.get(), PERF_FLAG_PID_CGROUP)) return false;
  wide_[folder].inode = status.st_ino;
  return true;
}

// A thread can have the events of two lineages. Null if this is the older one, whose records are to be ignored.
SharedEvents::Member* SharedEvents::join_lineage(ThreadId thread, Serial serial) {
  Member& member = members_[thread];
  if (serial <= member.lineage) return serial == member.lineage ? &member : nullptr;
  if (member.lineage != 0) {
    --lineages_.at(member.lineage).members;
    stirred_.push_back(member.lineage);
  }
  member.lineage = serial;
  ++lineages_.at(serial).members;
  return &member;
}

SharedEvents::Member* SharedEvents::join(Task task, std::uint64_t event) {
  const auto timer = timers_.find(event);
  if (timer == timers_.end() || timer->second.lineage == 0) return nullptr;
  Member* member = join_lineage(task.thread, timer->second.lineage);
  if (member != nullptr) member->process = task.process;
  return member;
}

void SharedEvents::forget(ThreadId thread) {
  const auto member = members_.extract(thread);
  if (!member) return;
  --lineages_.at(member.mapped().lineage).members;
  stirred_.push_back(member.mapped().lineage);
}

void SharedEvents::set_period(Timer& timer, Duration period) {
  timer.period = period;
  timer.samples = 0;
  set_event_period(timer.event.get(), period);
}

// After a drain, so that no record of the old period is still to be read.
void SharedEvents::redraw_periods() {
  for (const std::uint64_t id : std::exchange(due_timers_, {})) {
    const auto found = timers_.find(id);
    if (found == timers_.end()) continue;
    Timer& timer = found->second;
    timer.lost = EventPeriods::lost_by_change(timer.period);
    const Duration wanted = timer.lineage != 0 ? lineages_.at(timer.lineage).births.period() : periods_.usual;
    set_period(timer, wanted == periods_.usual ? periods_.draw_widely(timer.period, random_)
                                               : EventPeriods::draw(wanted, timer.period, random_));
  }
}

void SharedEvents::note_period(Duration period, Time time) {
  if (3 * period < 2 * periods_.usual) hurried_until_ = std::max(hurried_until_, time + 1s);
}

Duration SharedEvents::patience() const {
  const Duration period = Clock::now() < hurried_until_ ? periods_.shortest : periods_.usual;
  return period * static_cast<Duration::rep>(rings_.most_samples()) / 3;
}

void SharedEvents::read_sample(SampleRecord& sample) {
  const RecordOrigin& origin = sample.origin;
  const auto found = timers_.find(origin.event);
  if (found == timers_.end()) return;
  Timer& timer = found->second;
  Lineage* lineage = timer.lineage != 0 ? &lineages_.at(timer.lineage) : nullptr;
  const bool is_inherited = origin.copy != origin.event;
  if (!is_inherited) sample.period = timer.period + std::exchange(timer.lost, {});
  if (!is_inherited && ++timer.samples == EventPeriods::samples_per_draw) due_timers_.push_back(origin.event);
  if (lineage != nullptr) {
    Member* member = join(origin.task, origin.event);
    if (member == nullptr) return;
    note_period(sample.period, origin.when());
    lineage->births.note_sample(sample.period);
    if (is_inherited && 2 * sample.period < periods_.usual && member->oversampled < most_oversampled) {
      member->oversampled += sample.period;
      lineage->is_retiring |= member->oversampled >= most_oversampled;
    }
    stirred_.push_back(timer.lineage);
  }
  listener_->on_sample(sample);
}

void SharedEvents::read_birth(const RecordOrigin& parent, Task child) {
  if (!is_wide()) {
    const bool inherits = children_inherit_ || child.process == parent.task.process;
    if (!inherits || join(parent.task, parent.event) == nullptr) return;
    forget(child.thread);
    Member& member = *join(child, parent.event);
    member.life = {{}, lineages_.at(member.lineage).births.period()};
    if (parent.when() < program_since_) retire_soon(member.lineage);
  }
  listener_->on_birth(parent.task, child, parent.when());
}

void SharedEvents::read_name(const RecordOrigin& origin, std::size_t ring, Task named, std::string_view name,
                             bool is_exec) {
  if (!is_wide() && join(origin.task, origin.event) == nullptr) return;
  // A command's events begin here, with no switch to tell of it.
  count_time_on_core(ring, origin.task.thread, origin.when());
  listener_->on_name(named, name, is_exec, origin.when());
}

void SharedEvents::read_code(const RecordOrigin& origin, Region region) {
  listener_->on_code(origin.task.process, std::move(region));
}

// The thread is on that core at this time.
void SharedEvents::count_time_on_core(std::size_t ring, ThreadId thread, Time time) {
  const OnCore before = std::exchange(on_core_[ring], {thread, time});
  const auto member = before.thread == thread ? members_.find(thread) : members_.end();
  if (member == members_.end()) return;
  if (auto& life = member->second.life) life->on_core += time - before.since;
}

void SharedEvents::read_switch(const RecordOrigin& origin, std::size_t ring, bool leaves_core) {
  if (!leaves_core) on_core_[ring] = {};
  count_time_on_core(ring, origin.task.thread, origin.when());
  if (leaves_core) on_core_[ring] = {};
}

std::optional<SharedEvents::Life> SharedEvents::life_of(ThreadId thread) const {
  const auto member = members_.find(thread);
  return member != members_.end() ? member->second.life : std::nullopt;
}

void SharedEvents::read_exit(const RecordOrigin& origin, std::size_t ring, Task task) {
  count_time_on_core(ring, task.thread, origin.when());
  on_core_[ring] = {};
  if (const auto life = life_of(task.thread))
    lineages_.at(members_.at(task.thread).lineage).births.note_exit(life->on_core);
  listener_->on_exit(task, origin.when());
  forget(task.thread);
}

void SharedEvents::read_loss(std::size_t ring, std::uint64_t records) {
  on_core_[ring] = {};
  listener_->on_loss(records);
}

void SharedEvents::retire_soon(Serial serial) {
  lineages_.at(serial).is_retiring = true;
  stirred_.push_back(serial);
}

// Its members get events of their own, a few after each drain.
void SharedEvents::retire(Serial serial, Lineage& lineage) {
  std::vector<std::pair<ThreadId, Member>> left;
  for (const auto& [thread, member] : members_) {
    if (member.lineage == serial) left.emplace_back(thread, member);
  }
  const std::size_t needed = left.size() * (rings_.all().size() + 1);
  lineage.is_retiring = timers_.size() + lineages_.size() + needed <= most_shared_events();
  const Time deadline = Clock::now() + 2ms;
  for (const auto& [thread, member] : left) {
    if (!lineage.is_retiring || Clock::now() > deadline) break;
    const bool works_long = 2 * member.oversampled >= most_oversampled;
    // The record of its exit may be lost, and its id have gone to a stranger.
    if (member.process != 0 && !listener_->wants(thread, member.process)) {
      forget(thread);
    } else {
      lineage.is_retiring = add_lineage(thread, works_long ? BirthPeriod(periods_) : lineage.births, false);
    }
  }
  if (lineage.is_retiring) stirred_.push_back(serial);
}

void SharedEvents::update_lineages() {
  const Time now = Clock::now();
  std::vector<Serial> stirred = std::exchange(stirred_, {});
  std::ranges::sort(stirred);
  stirred.erase(std::unique(stirred.begin(), stirred.end()), stirred.end());
  for (const Serial serial : stirred) {
    const auto found = lineages_.find(serial);
    if (found == lineages_.end()) continue;
    Lineage& lineage = found->second;
    if (lineage.members == 0) {
      close_timers(lineage.timers);
      lineages_.erase(found);
    } else if (lineage.is_retiring) {
      retire(serial, lineage);
    } else if (lineage.births.update(now)) {
      for (const std::uint64_t id : lineage.timers) {
        Timer& timer = timers_.at(id);
        set_period(timer, EventPeriods::draw(lineage.births.period(), timer.period, random_));
      }
      note_period(lineage.births.period(), now);
    }
  }
}

void SharedEvents::drain(Listener& listener) {
  listener_ = &listener;
  rings_.drain(*this);
  redraw_periods();
  update_lineages();
}

}  // namespace sampler::attach
