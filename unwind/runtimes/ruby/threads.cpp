#include "unwind/runtimes/ruby/threads.h"

#include "unwind/runtimes/ruby/objects.h"

namespace sampler::unwind::ruby {
namespace {

constexpr std::size_t most_links = 32'768;  // the lists may change meanwhile, or loop

// Of a list that ends at `end`, where each has the next at `offset`.
std::vector<std::uint64_t> links_from(const attach::Process& process, std::uint64_t first, std::uint64_t end,
                                      std::uint64_t offset, std::size_t& left) {
  std::vector<std::uint64_t> links;
  for (std::uint64_t link = first; link != end && may_be_pointer(link) && left > 0;
       link = word_at(process, link + offset)) {
    links.push_back(link);
    --left;
  }
  return links;
}

std::vector<std::uint64_t> records_of_threads(const attach::Process& process, const Layout& layout) {
  std::size_t left = most_links;
  const auto ring = [&](std::uint64_t head) { return links_from(process, word_at(process, head), head, 0, left); };
  std::vector<std::uint64_t> records;
  for (const std::uint64_t link : ring(layout.vm + ractors_in_vm))
    std::ranges::copy(ring(link - layout.link_in_ractor + layout.threads_in_ractor), std::back_inserter(records));
  return records;
}

// Who must act before each wait can end.
struct Holders {
  std::map<std::uint64_t, attach::ThreadId> of_mutexes;  // by the addresses of their data
  std::map<std::uint64_t, RubyThread> of_joins;          // by the threads that join
};

Holders find_holders(const attach::Process& process, const Layout& layout, std::span<const RubyThread> threads) {
  constexpr std::uint64_t thread_in_joiner = 8;
  constexpr std::uint64_t object_in_thread = 16;
  Holders holders;
  std::size_t left = most_links;
  for (const RubyThread& thread : threads) {
    const std::uint64_t held = word_at(process, thread.address + layout.thread.wanted_mutex + 8);
    // Some releases have the holder before the link, as its record or as its object.
    const std::uint64_t second = word_at(process, held + 8);
    const bool has_holder =
        second == thread.address || second == word_at(process, thread.address + object_in_thread);
    for (const std::uint64_t mutex : links_from(process, held, 0, has_holder ? 16 : 8, left))
      holders.of_mutexes[mutex] = thread.id;
    for (const std::uint64_t joiner :
         links_from(process, word_at(process, thread.address + layout.thread.joiners), 0, 0, left))
      holders.of_joins[word_at(process, joiner + thread_in_joiner)] = thread;
  }
  return holders;
}

}  // namespace

ThreadStart thread_at(const attach::Process& process, const Layout& layout, std::uint64_t address) {
  if (!may_be_pointer(address)) return {};
  const auto start = value_at<std::array<std::uint8_t, thread_start_size>>(process, address);
  if (word_in(start, vm_in_thread) != layout.vm) return {};
  return {word_in(start, 8), word_in(start, ractor_in_thread), word_in(start, layout.thread.context),
          layout.version < 30200
              ? word_in(start, layout.thread.pthread)
              : word_at(process, word_in(start, layout.thread.context - 8) + layout.thread.pthread)};
}

std::uint64_t lock_owner_of(const attach::Process& process, const Layout& layout, std::uint64_t ractor) {
  return word_at(process, ractor + layout.threads_in_ractor + layout.lock_owner);
}

std::vector<RubyThread> list_threads(const attach::Process& process, const Layout& layout) {
  std::vector<RubyThread> threads;
  for (const std::uint64_t address : records_of_threads(process, layout)) {
    if (const std::uint64_t pthread = thread_at(process, layout, address).pthread)
      threads.push_back({value_at<attach::ThreadId>(process, pthread + layout.id_in_pthread), address});
  }
  std::ranges::sort(threads);
  return threads;
}

// Any other thread gets its native thread before its stack, with which its context begins.
bool has_shared_threads(const attach::Process& process, const Layout& layout) {
  const auto has_only_stack = [&](std::uint64_t address) {
    const std::uint64_t context = thread_at(process, layout, address).context;
    return word_at(process, context) != 0 &&
           process.read_value<std::uint64_t>(address + layout.thread.context - 8) == 0U;
  };
  return layout.version >= 30300 && std::ranges::any_of(records_of_threads(process, layout), has_only_stack);
}

void list_thread_names(const attach::Process& process, const Layout& layout, attach::ThreadNames& names) {
  constexpr std::uint64_t longest = 256;
  for (const RubyThread& thread : list_threads(process, layout)) {
    const vm::Text name = Objects(process, layout).text(word_at(process, thread.address + layout.thread.name));
    const std::vector<std::uint8_t> letters = process.read_bytes(name.address, std::min(name.size, longest));
    if (!letters.empty()) names[thread.id].assign(letters.begin(), letters.end());
  }
}

// A thread that is runnable, and has not given up the lock for a call of its own, is waiting for its turn.
void read_waits(const attach::Process& process, const Layout& layout, std::span<const SeenThread> seen,
                RuntimeThreads& waits) {
  constexpr std::uint64_t data_in_object = 32;
  enum Status : std::uint8_t { runnable, stopped, stopped_for_good };
  const std::vector<RubyThread> threads = list_threads(process, layout);
  const Holders holders = find_holders(process, layout, threads);
  for (const SeenThread& own : seen) {
    const auto thread = std::ranges::find(threads, own.id, &RubyThread::id);
    if (!own.is_blocked || thread == threads.end()) continue;
    const auto field = [&](std::uint64_t offset) { return word_at(process, thread->address + offset); };
    const std::uint64_t status = field(layout.thread.status) % 4;
    const std::uint64_t mutex = field(layout.thread.wanted_mutex);
    const auto joined = holders.of_joins.find(thread->address);
    std::optional<RuntimeWait> wait;
    if (status == runnable) {
      const std::uint64_t ractor = field(ractor_in_thread);
      const auto owner = std::ranges::find(threads, lock_owner_of(process, layout, ractor), &RubyThread::address);
      if (field(layout.thread.blocking_region) == 0 && owner != threads.end() && own.futex)
        wait = {RuntimeWait::Kind::lock, "the GIL", ractor, owner->id};
    } else if (mutex != 0) {
      wait = {RuntimeWait::Kind::lock, "Mutex", mutex};
      const auto holder = holders.of_mutexes.find(word_at(process, mutex + data_in_object));
      if (holder != holders.of_mutexes.end()) wait->holder_thread = holder->second;
    } else if (joined != holders.of_joins.end()) {
      wait = {RuntimeWait::Kind::result, "Thread#join", joined->second.address};
      // A join with a time limit can be no part of a deadlock.
      if (status == stopped_for_good) wait->holder_thread = joined->second.id;
    }
    if (wait && wait->holder_thread != own.id) waits[own.id].wait = wait;
  }
}

bool ThreadIndex::refresh(const attach::Process& process, const Layout& layout) {
  std::vector<RubyThread> threads = list_threads(process, layout);
  const std::lock_guard lock(mutex_);
  threads_.swap(threads);
  return threads != threads_;
}

std::uint64_t ThreadIndex::find(attach::ThreadId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::lower_bound(threads_, id, {}, &RubyThread::id);
  return found != threads_.end() && found->id == id ? found->address : 0;
}

}  // namespace sampler::unwind::ruby
