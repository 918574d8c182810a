#include "unwind/runtimes/go/wait_sites.h"

namespace sampler::unwind::go {
namespace {

// Empty unless it is one of the innermost functions.
symbols::AddressRange slots_of(std::string_view function, const ParkedStack& stack) {
  for (std::size_t index = 0; index < stack.slots.size(); ++index) {
    if (stack.functions[index] == function) return stack.slots[index];
  }
  return {};
}

bool waits_in(std::string_view function, const ParkedStack& stack) { return slots_of(function, stack).end != 0; }

// Mutexes have reasons of their own from Go 1.20, and wait groups from 1.24.
std::string_view reason_of_semaphore(const ParkedStack& stack) {
  if (waits_in("sync.(*WaitGroup).Wait", stack)) return "sync.WaitGroup.Wait";
  if (!waits_in("sync.runtime_SemacquireMutex", stack)) return {};
  if (waits_in("sync.(*Mutex).lockSlow", stack)) return "sync.Mutex.Lock";
  // The only other caller is inlined.
  return waits_in("sync.(*RWMutex).Lock", stack) ? "sync.RWMutex.Lock" : "sync.RWMutex.RLock";
}

}  // namespace

std::optional<WaitSite> find_wait_site(std::string_view reason, const ParkedStack& stack) {
  using Kind = RuntimeWait::Kind;
  using Lead = WaitSite::Lead;
  const auto semaphore = [&](Kind kind, std::string_view object, std::uint64_t offset) {
    return WaitSite{kind, object, Lead::semaphore_sudog, slots_of("runtime.semacquire1", stack), offset};
  };

  if (reason == "semacquire") reason = reason_of_semaphore(stack);
  // Writers queue on a mutex at the start of an RWMutex.
  if (reason == "sync.Mutex.Lock")
    return semaphore(Kind::lock, waits_in("sync.(*RWMutex).Lock", stack) ? "sync.RWMutex" : "sync.Mutex", 4);
  if (reason == "sync.RWMutex.Lock") return semaphore(Kind::lock, "sync.RWMutex", 8);
  if (reason == "sync.RWMutex.RLock") return semaphore(Kind::lock, "sync.RWMutex", 12);
  if (reason.starts_with("sync.WaitGroup.Wait")) return semaphore(Kind::result, "sync.WaitGroup", 8);
  if (reason == "sync.Cond.Wait")
    return WaitSite{Kind::signal, "sync.Cond", Lead::cond, slots_of("sync.(*Cond).Wait", stack)};
  if (reason == "IO wait")
    return WaitSite{Kind::io, "network", Lead::poll_desc, slots_of("internal/poll.runtime_pollWait", stack)};
  if (reason == "sleep") return WaitSite{Kind::timer, "time.Sleep"};
  if (reason.ends_with("(nil chan)")) return WaitSite{Kind::channel, "nil chan"};
  if (reason.starts_with("chan ") || (reason.starts_with("select") && reason != "select (no cases)"))
    return WaitSite{Kind::channel, "chan", Lead::channel_sudogs};
  return std::nullopt;
}

}  // namespace sampler::unwind::go
