#include "unwind/runtimes/go/wait_objects.h"

#include <fmt/format.h>

#include <set>

#include "unwind/runtimes/go/pieces.h"
#include "unwind/runtimes/go/types.h"

namespace sampler::unwind::go {
namespace {

bool has_word(attach::Bytes bytes, std::uint64_t wanted) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof wanted) {
    if (word_in(bytes, at) == wanted) return true;
  }
  return false;
}

// The compiler chooses where a function keeps a pointer, and its other slots may be stale. So each that may be one
// is followed, to `size` bytes.
template <typename Use>
void follow_slots(const attach::Process& process, std::span<const Waiter> waiters, std::size_t size,
                  const Use& use) {
  constexpr std::uint64_t largest_frame = 512;
  std::vector<std::uint64_t> pointers;
  std::vector<const Waiter*> owners;
  for (const Waiter& waiter : waiters) {
    const auto [start, end] = waiter.site.slots;
    if (end - start > largest_frame) continue;
    for (std::uint64_t slot = start; slot < end; slot += sizeof slot) {
      if (const std::uint64_t value = word_in(waiter.stack, slot); may_be_pointer(value)) pointers.push_back(value);
    }
    owners.resize(pointers.size(), &waiter);
  }
  const Pieces objects(process, pointers, size);
  for (std::size_t index = 0; index < pointers.size(); ++index)
    use(*owners[index], pointers[index], objects[index]);
}

}  // namespace

void WaitObjects::describe(std::span<const Waiter> waiters) {
  std::map<WaitSite::Lead, std::vector<Waiter>> by_lead;
  for (const Waiter& waiter : waiters) by_lead[waiter.site.lead].push_back(waiter);
  describe_semaphores(by_lead[WaitSite::Lead::semaphore_sudog]);
  describe_conds(by_lead[WaitSite::Lead::cond]);
  describe_descriptors(by_lead[WaitSite::Lead::poll_desc]);
  describe_channels(by_lead[WaitSite::Lead::channel_sudogs]);
}

// The frame holds both the sudog and the semaphore. A sudog that is no longer in use has no element.
void WaitObjects::describe_semaphores(std::span<const Waiter> waiters) {
  const Layout::Sudog& layout = layout_.sudog;
  const std::size_t size = std::max(layout.g, layout.element) + sizeof(std::uint64_t);
  follow_slots(process_, waiters, size, [&](const Waiter& waiter, std::uint64_t /*pointer*/, attach::Bytes sudog) {
    const std::uint64_t semaphore = word_in(sudog, layout.element);
    const auto [start, end] = waiter.site.slots;
    const bool is_held = semaphore != 0 && has_word(attach::slice(waiter.stack, start, end - start), semaphore);
    if (is_held && word_in(sudog, layout.g) == waiter.goroutine.address)
      waiter.wait.address = semaphore - waiter.site.semaphore_offset;
  });
}

// To notice that it has been copied, a `sync.Cond` ends with a word that holds its own address.
void WaitObjects::describe_conds(std::span<const Waiter> waiters) {
  constexpr std::uint64_t checker = 48;
  std::map<const Waiter*, std::set<std::uint64_t>> conds;
  follow_slots(process_, waiters, checker + sizeof checker,
               [&](const Waiter& waiter, std::uint64_t pointer, attach::Bytes cond) {
                 if (word_in(cond, checker) == pointer + checker) conds[&waiter].insert(pointer);
               });
  for (const auto& [waiter, found] : conds) {
    if (found.size() == 1) waiter->wait.address = *found.begin();
  }
}

// A program may have no type for a `pollDesc`. It begins with a link and the fd, soon has those who wait, and
// ends with its own address.
void WaitObjects::describe_descriptors(std::span<const Waiter> waiters) {
  constexpr std::uint64_t fd = 8;
  constexpr std::size_t waiters_end = 48;
  constexpr std::size_t largest = 320;
  follow_slots(process_, waiters, largest, [&](const Waiter& waiter, std::uint64_t pointer, attach::Bytes copy) {
    if (!has_word(copy.first(waiters_end), waiter.goroutine.address) || !has_word(copy, pointer) ||
        word_in(copy, fd) > INT32_MAX)
      return;
    waiter.wait.object = fmt::format("fd {}", word_in(copy, fd));
    waiter.wait.address = pointer;
  });
}

// A `select` has a sudog for each of its cases.
void WaitObjects::describe_channels(std::span<const Waiter> waiters) {
  constexpr int most_cases = 16;
  const Layout::Sudog& sudog = layout_.sudog;
  std::vector<std::uint64_t> next(waiters.size());
  std::ranges::transform(waiters, next.begin(), [](const Waiter& waiter) { return waiter.goroutine.first_sudog; });
  std::vector<std::set<std::string_view>> types(waiters.size());
  for (int round = 0; round < most_cases && std::ranges::any_of(next, may_be_pointer); ++round) {
    const Pieces sudogs(process_, next, {sudog.g, sudog.channel, sudog.wait_link});
    std::vector<std::uint64_t> addresses(waiters.size());
    for (std::size_t index = 0; index < waiters.size(); ++index) {
      if (sudogs.word(index, sudog.g) == waiters[index].goroutine.address)
        addresses[index] = sudogs.word(index, sudog.channel);
    }
    const Pieces channels(process_, addresses, layout_.element_type + sizeof(std::uint64_t));
    for (std::size_t index = 0; index < waiters.size(); ++index) {
      if (std::exchange(next[index], 0) == 0) continue;
      std::uint64_t& address = waiters[index].wait.address;
      address = round == 0 || address == addresses[index] ? addresses[index] : 0;
      types[index].insert(channel_of(channels.word(index, layout_.element_type)));
      if (addresses[index] != 0) next[index] = sudogs.word(index, sudog.wait_link);
    }
  }
  for (std::size_t index = 0; index < waiters.size(); ++index) {
    if (next[index] != 0) waiters[index].wait.address = 0;
    if (!types[index].empty())
      waiters[index].wait.object =
          fmt::format("{}{}", fmt::join(types[index], " or "), next[index] != 0 ? " or more" : "");
  }
}

const std::string& WaitObjects::channel_of(std::uint64_t element_type) {
  const auto [entry, is_new] = channel_types_.try_emplace(layout_.types.contains(element_type) ? element_type : 0);
  if (is_new) {
    const std::string name = name_of_type(process_, layout_.types, element_type);
    entry->second = name.empty() ? "chan" : "chan " + name;
  }
  return entry->second;
}

}  // namespace sampler::unwind::go
