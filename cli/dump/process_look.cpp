#include "cli/dump/process_look.h"

#include <charconv>
#include <thread>
#include <unordered_set>

namespace sampler::cli {
namespace {

attach::RawSample raw_sample_of(const attach::InspectedThread& thread, attach::Snapshot snapshot) {
  attach::RawSample raw = {.label = std::make_shared<attach::ThreadLabel>(thread.label),
                           .feedback = std::make_shared<attach::Feedback::ForThread>(),
                           .count = 1,
                           .snapshot = std::move(snapshot)};
  if (thread.state != attach::ThreadState::running)
    raw.wait_info = std::make_shared<attach::WaitInfo>(attach::WaitInfo{thread.state});
  return raw;
}

attach::ThreadId thread_id_of(const Waiter& thread) { return static_cast<attach::ThreadId>(thread.id); }

// A runtime knows only a task's descriptor. A server may have a great many, so each stack has its turn first.
void name_descriptors(const attach::Process& process, std::span<DumpedTask> tasks) {
  constexpr std::string_view prefix = "fd ";
  std::map<const unwind::Frames*, std::size_t> counts;
  std::multimap<std::size_t, std::string*> by_turn;
  for (DumpedTask& task : tasks) {
    if (task.wait && task.wait->object.starts_with(prefix))
      by_turn.emplace(counts[task.frames.get()]++, &task.wait->object);
  }
  const attach::Time deadline = attach::Clock::now() + std::chrono::milliseconds(300);
  for (const auto& [turn, object] : by_turn) {
    if (attach::Clock::now() > deadline) return;
    int fd = -1;
    std::from_chars(object->data() + prefix.size(), object->data() + object->size(), fd);
    if (const std::string name = attach::describe_descriptor(process, fd); !name.empty()) *object += ": " + name;
  }
}

// Nearly every stack ends in it. Its names are unpacked while the kernel prepares its first perf event, which takes
// as long.
void read_c_library_ahead(const symbols::AddressSpace& space) {
  const auto is_it = [](const symbols::Module& module) { return module.file_name().starts_with("libc.so"); };
  if (const symbols::MappedCode* code = space.find_module(is_it)) code->module->names()->read_ahead();
}

}  // namespace

ProcessLook::ProcessLook(std::shared_ptr<attach::Process> process, const DumpOptions& options, Dump& dump)
    : process_(std::move(process)), is_in_container_(process_->inner_id(process_->id()) != process_->id()) {
  resolver_.emplace(dump.modules,
                    unwind::RuntimeOptions{.interpreter_frames = options.interpreter_frames, .is_one_look = true},
                    static_cast<SampleSink&>(*this));
  inspect(options);
  NameRequester names(dump.modules);
  const std::size_t first_thread = dump.threads.size();
  const std::size_t first_task = dump.tasks.size();
  add_threads(dump, names);
  add_waits(std::span(dump.threads).subspan(first_thread));
  if (!options.wants_thread && !inspected_.empty()) add_tasks(dump, names);
  name_descriptors(*process_, std::span(dump.tasks).subspan(first_task));
  dump.names.add(names.take());
  dump.runtimes.append(resolver_->take_report());
  unwinder_->runtimes().add_to(dump.runtimes);

  const auto may_be_read_again = [](const Waiter& waiter) {
    return waiter.wait && (waiter.wait->has_holder() || waiter.wait->kind == DumpedWait::Kind::lock);
  };
  if (std::ranges::any_of(std::span(dump.threads).subspan(first_thread), may_be_read_again) ||
      std::ranges::any_of(std::span(dump.tasks).subspan(first_task), may_be_read_again))
    return;
  seen_.clear();
  samples_.clear();
  inspected_.clear();
  unwinder_.reset();
  resolver_.reset();
}

bool ProcessLook::note_thread(const attach::ThreadLabel& thread, const attach::ThreadFilter& filter) {
  const attach::ThreadId inner_id = is_in_container_ ? process_->inner_id(thread.thread_id) : thread.thread_id;
  inner_ids_[thread.thread_id] = inner_id;
  outer_ids_[inner_id] = thread.thread_id;
  return attach::passes(filter, thread, process_->feedback().thread_name(inner_id));
}

void ProcessLook::inspect(const DumpOptions& options) {
  // Some runtimes must be known before a thread is stopped.
  const auto code = std::make_shared<attach::MemoryMap>(process_->read_map());
  std::erase_if(*code, [](const attach::Region& region) { return !region.executable; });
  resolver_->add({process_, code});
  unwinder_ = resolver_->unwinder_of(*process_);
  if (!options.naming.no_symbols && !attach::has_own_cpu_quota(*process_)) read_c_library_ahead(unwinder_->space());

  const auto try_walk = [&](const attach::Inspection& so_far, const attach::Snapshot& snapshot) {
    const unwind::Walk walk = resolver_->try_unwind(process_, so_far.code, snapshot);
    return attach::TrialWalk{walk.end == unwind::WalkEnd::missing_register,
                             walk.wants_stop || walk.end != unwind::WalkEnd::root, walk.last_piece, walk.read_end};
  };
  const auto is_wanted = [&](const attach::ThreadLabel& thread) {
    return note_thread(thread, options.wants_thread);
  };
  attach::Inspection inspection = attach::inspect(process_, {is_wanted, options.force_stops}, try_walk);
  attach::Batch batch = {process_, code, {}, true};
  for (const attach::InspectedThread& thread : inspection.threads) {
    if (thread.snapshot) batch.samples.push_back(raw_sample_of(thread, *thread.snapshot));
  }
  if (!batch.samples.empty()) batch.code = inspection.code;
  resolver_->add(std::move(batch));
  resolver_->drain();
  inspected_ = std::move(inspection.threads);
  status_ = std::move(inspection.status);
}

void ProcessLook::add_threads(Dump& dump, NameRequester& names) {
  for (const attach::InspectedThread& thread : inspected_) {
    const attach::ThreadId id = thread.label.thread_id;
    DumpedThread& dumped = dump.threads.emplace_back(
        DumpedThread{{process_->id(), static_cast<std::uint64_t>(id), {}, {}, joined(thread.wait, {})},
                     thread.label,
                     thread.state,
                     thread.hazard,
                     thread.call_shortened,
                     thread.call_is_hidden});
    unwind::Frames frames;
    for (const std::string& function : thread.kernel_frames) frames.push_back(names.add_kernel_function(function));
    if (const auto found = samples_.find(id); found != samples_.end() && thread.snapshot) {
      const Sample& sample = found->second;
      dumped.label = *sample.thread;
      dumped.end = sample.stack->end;
      dumped.runtime = sample.labels.runtime;
      for (const unwind::Frame& frame : sample.stack->frames) names.add(frames.emplace_back(frame));
      seen_.push_back({inner_ids_[id], dumped.is_blocked(), thread.wait ? thread.wait->futex : std::nullopt,
                       *thread.snapshot, sample.stack->frames, thread.wait && thread.wait->is_timed});
      if (dumped.is_blocked()) places_.emplace(id, thread.snapshot->registers);
    } else if (std::string name = process_->feedback().thread_name(inner_ids_[id]); !name.empty()) {
      dumped.label.thread_name = std::move(name);
    }
    dumped.process_status = status_;
    dumped.name = dumped.label.thread_name;
    dumped.frames = std::make_shared<const unwind::Frames>(std::move(frames));
  }
}

// A runtime tells of a later moment than the stack's, so its word counts only for a thread that has not moved on.
void ProcessLook::add_waits(std::span<DumpedThread> threads) {
  unwind::RuntimeThreads told = unwinder_->runtimes().read_waits(look());
  std::vector<std::size_t> unsure;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    const unwind::RuntimeThread& thread = told[inner_ids_[thread_id_of(threads[index])]];
    threads[index].task = thread.task;
    if (thread.wait && threads[index].is_blocked()) unsure.push_back(index);
  }
  // Some waits wake for a moment now and then.
  for (int tries = 0; tries < 10 && !unsure.empty(); ++tries) {
    if (tries > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::erase_if(unsure, [&](std::size_t index) {
      DumpedThread& thread = threads[index];
      if (!look_again(thread)) return false;
      thread.wait = joined(inspected_[index].wait, told[inner_ids_[thread_id_of(thread)]].wait);
      return true;
    });
  }
}

void ProcessLook::add_tasks(Dump& dump, NameRequester& names) {
  std::vector<unwind::Task> tasks = unwinder_->runtimes().read_tasks(look());
  if (dump.tasks.empty()) dump.tasks.reserve(tasks.size());
  std::unordered_set<const unwind::Frames*> stacks;
  std::unordered_set<unwind::Frame, unwind::FrameHash> frames;
  const auto request = [&](const unwind::Frame& frame) {
    if (frames.insert(frame).second) names.add(frame);
  };
  std::unordered_map<unwind::TaskId, std::string> task_names;
  for (const unwind::Task& task : tasks) {
    if (task.kind == unwind::Task::Kind::asyncio) task_names.emplace(task.id, task.name);
  }
  for (unwind::Task& task : tasks) {
    if (stacks.insert(task.frames.get()).second) std::ranges::for_each(*task.frames, request);
    if (task.created_at) request(*task.created_at);
    dump.tasks.push_back({{process_->id(), task.id, std::move(task.name), task.kind,
                           joined({}, std::move(task.wait)), std::move(task.frames), task.end},
                          std::move(task.state),
                          task.is_runtimes_own,
                          task.created_at});
    std::optional<DumpedWait>& wait = dump.tasks.back().wait;
    if (wait && wait->holder_task && task_names.contains(*wait->holder_task))
      wait->holder_name = task_names.at(*wait->holder_task);
  }
}

unwind::Look ProcessLook::look() {
  return {unwinder_->space(), seen_, [this](const attach::Snapshot& snapshot, unwind::Frames& frames) {
            return unwinder_->walk(snapshot, frames);
          }};
}

std::optional<attach::Standstill> ProcessLook::look_again(const Waiter& thread, bool wants_wait) const {
  const auto place = places_.find(thread_id_of(thread));
  if (thread.task_kind || place == places_.end()) return std::nullopt;
  return attach::look_again(*process_, place->first, place->second, wants_wait);
}

std::optional<DumpedWait> ProcessLook::joined(const std::optional<attach::Wait>& of_system,
                                              std::optional<unwind::RuntimeWait> of_runtime) const {
  if (!of_system && !of_runtime) return std::nullopt;
  DumpedWait wait;
  if (of_system) {
    wait = {of_system->call,
            of_system->object,
            of_system->is_for_lock ? std::optional(DumpedWait::Kind::lock) : std::nullopt,
            of_system->address,
            of_system->holder_thread,
            of_system->holder_process};
  }
  // A lock of the C library's is the innermost of its waits.
  if (!of_runtime || wait.kind) return wait;
  wait.kind = of_runtime->kind;
  if (wait.object.starts_with("fd ")) return wait;
  wait.object = std::move(of_runtime->object);
  wait.address = of_runtime->address != 0 ? std::optional(of_runtime->address) : std::nullopt;
  wait.holder_task = of_runtime->holder_task;
  // A thread may end and leave its lock held.
  if (const auto holder = outer_ids_.find(of_runtime->holder_thread.value_or(-1)); holder != outer_ids_.end())
    wait.holder_thread = holder->second;
  return wait;
}

std::map<const Waiter*, ProcessLook::Reading> ProcessLook::read_again(const Waiters& waiters) {
  std::map<const Waiter*, attach::Standstill> before;
  std::map<unwind::TaskId, const Waiter*> tasks;
  for (const Waiter* waiter : waiters) {
    if (waiter->task_kind) tasks.emplace(waiter->id, waiter);
    if (auto standstill = look_again(*waiter, true)) before.emplace(waiter, std::move(*standstill));
  }
  std::map<const Waiter*, Reading> readings;
  if (!unwinder_) return readings;
  unwind::RuntimeThreads told = unwinder_->runtimes().read_waits(look());
  for (const auto& [thread, first] : before) {
    if (const auto after = look_again(*thread)) {
      readings[thread] = {joined(first.wait, told[inner_ids_[thread_id_of(*thread)]].wait),
                          after->timeslices == first.timeslices};
    }
  }
  if (tasks.empty()) return readings;
  for (const auto& [id, task] : tasks) readings[task];
  for (unwind::Task& task : unwinder_->runtimes().read_tasks(look())) {
    if (const auto found = tasks.find(task.id); found != tasks.end())
      readings[found->second].wait = joined({}, std::move(task.wait));
  }
  return readings;
}

}  // namespace sampler::cli
