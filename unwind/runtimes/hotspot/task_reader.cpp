#include "unwind/runtimes/hotspot/task_reader.h"

namespace sampler::unwind::hotspot {
namespace {

// As `Thread.getState` has it.
const char* state_name_of(Unmounted state) {
  switch (state) {
    case Unmounted::runnable: return "RUNNABLE";
    case Unmounted::blocked: return "BLOCKED";
    case Unmounted::parked:
    case Unmounted::waiting: return "WAITING";
    case Unmounted::timed_parked:
    case Unmounted::timed_waiting: break;
  }
  return "TIMED_WAITING";
}

}  // namespace

// It leaves the frames in `room_`.
TaskReader::Place TaskReader::place_of(const Object& thread, Try& now) {
  const auto state = is_virtual(thread) ? now.waits.holders().states().of(thread) : std::nullopt;
  if (!state || !now.chunks) return {};
  room_.resize(attach::CaptureReader::most_words);
  const auto size = now.chunks->copy(thread.address, room_);
  return {state, size,
          std::hash<std::string_view>()({reinterpret_cast<const char*>(room_.data()), 8 * size.value_or(0)})};
}

std::optional<TaskReader::Found> TaskReader::describe(const Object& thread, const Place& place, Try& now) {
  if (!place.state) return std::nullopt;
  Heap& heap = now.paged.view();
  Frames frames;
  // One that has not run yet has no frames.
  const bool is_whole = place.size && (*place.size == 0 || stepper_.add_frozen(std::span(room_).first(*place.size),
                                                                               attach::Time::max(), frames));
  const auto [entry, is_new] = stacks_.try_emplace(frames);
  if (is_new) entry->second = {std::make_shared<const Frames>(frames), Calls(context_, frames)};
  const Stack& stack = entry->second;
  Task task = {Task::Kind::virtual_thread,
               stack.calls.has("sun.nio.ch.Poller.subPollerLoop"),
               is_whole ? WalkEnd::root : WalkEnd::runtime_unread,
               java_id_of(heap, thread),
               name_of(heap, thread),
               state_name_of(*place.state),
               now.waits.of_unmounted(thread, *place.state, stack.calls),
               stack.frames};
  return Found{std::move(task), std::nullopt, now.waits.holders().take_lack()};
}

// Its wait is read between two looks at its place. It may have run and come back to the same state.
std::optional<TaskReader::Found> TaskReader::read_alone(std::uint64_t address, Try& now) {
  constexpr int most_readings = 3;
  const auto afresh = [&] {
    now.paged.forget_pages();
    return now.paged.view().at(address);
  };
  for (int tries = 0; tries < most_readings; ++tries) {
    const Place place = place_of(afresh(), now);
    if (!place.state) continue;
    std::optional<Found> found = describe(afresh(), place, now);
    if (place_of(afresh(), now) == place) return found;
  }
  return std::nullopt;
}

// Pages that threads share are of different moments, so a thread's wait too must be the same in a second reading.
std::vector<TaskReader::Found> TaskReader::read_batch(std::span<const VirtualThread> threads, Try& now) {
  std::vector<std::pair<Place, std::optional<Found>>> firsts;
  now.paged.forget_pages();
  for (const VirtualThread& each : threads) {
    const Object thread = now.paged.view().at(each.address);
    const Place place = place_of(thread, now);
    firsts.emplace_back(place, describe(thread, place, now));
  }
  std::vector<Found> batch;
  std::vector<std::uint64_t> changing;
  now.paged.forget_pages();
  for (std::size_t index = 0; index < threads.size(); ++index) {
    auto& [place, found] = firsts[index];
    const Object thread = now.paged.view().at(threads[index].address);
    if (found && place.state && place_of(thread, now) == place &&
        now.waits.of_unmounted(thread, *place.state, stacks_.at(*found->task.frames).calls) == found->task.wait) {
      batch.push_back(std::move(*found));
    } else {
      changing.push_back(threads[index].address);
    }
    now.waits.holders().take_lack();
  }
  for (const std::uint64_t address : changing) {
    if (std::optional<Found> found = read_alone(address, now)) batch.push_back(std::move(*found));
  }
  return batch;
}

// False if a collection has cut it short.
bool TaskReader::read_share(Share share, Try& now, const std::function<bool(TaskId)>& is_wanted) {
  constexpr std::size_t batch_size = 256;
  const auto epoch = heap_.references().epoch();
  std::vector<VirtualThread> threads = list_virtual_threads(heap_, now.waits.holders().threads(), share);
  std::erase_if(threads, [&](const VirtualThread& thread) { return !is_wanted(thread.id); });
  for (std::size_t first = 0; first < threads.size(); first += batch_size) {
    std::vector<Found> batch =
        read_batch(std::span(threads).subspan(first, std::min(threads.size() - first, batch_size)), now);
    if (!now.paged.is_steady()) return false;
    for (Found& each : batch) {
      each.epoch = epoch;
      const auto [index, is_new] = indexes_.try_emplace(each.task.id, found_.size());
      (is_new ? found_.emplace_back() : found_[index->second]) = std::move(each);
    }
  }
  return now.paged.is_steady();
}

// If even listing them takes too long, the next try lists half as many at a time.
void TaskReader::read_more() {
  constexpr std::size_t most_shares = 64;
  Try now(heap_, layout_, Holders::Search::none);
  const auto progress = [&] { return std::pair(shares_.size(), found_.size()); };
  const auto before = progress();
  const auto is_new = [&](TaskId id) { return !indexes_.contains(id); };
  while (!shares_.empty() && read_share(shares_.back(), now, is_new)) shares_.pop_back();
  if (shares_.empty() || progress() != before || shares_.back().step >= most_shares) return;
  for (const Share& share : std::exchange(shares_, {})) {
    for (const std::size_t first : {share.first, share.first + share.step})
      shares_.push_back({first, 2 * share.step});
  }
}

void TaskReader::search_for_holders() {
  Try now(heap_, layout_, Holders::Search::all);
  read_share({}, now, [&](TaskId id) {
    const auto index = indexes_.find(id);
    return index != indexes_.end() && found_[index->second].lacks_search;
  });
}

}  // namespace sampler::unwind::hotspot
