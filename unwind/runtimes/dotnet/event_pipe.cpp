#include "unwind/runtimes/dotnet/event_pipe.h"

#include "unwind/runtimes/dotnet/collectible_code.h"

namespace sampler::unwind::dotnet {
namespace {

using attach::Clock;
using attach::Time;
using namespace std::chrono_literals;

// The runtime sends what it has ten times a second.
constexpr auto longest_delay = 400ms;
constexpr std::size_t most_waiting_bytes = 256U << 20;

namespace keyword {
constexpr std::uint64_t gc = 0x1;
constexpr std::uint64_t code = 0x20018;  // loader, JIT, and the maps from IL to machine code
constexpr std::uint64_t contention = 0x4000;
constexpr std::uint64_t exceptions = 0x8000;
}  // namespace keyword

constexpr std::uint32_t informational = 4;
constexpr std::uint32_t verbose = 5;

}  // namespace

EventPipe::EventPipe(std::shared_ptr<const attach::Process> process, const RuntimeOptions& options)
    : process_(std::move(process)), options_(options) {
  thread_ = std::thread([this] {
    std::optional<attach::Error> failure;
    try {
      if (wait_for_start()) listen();
    } catch (const attach::Error& error) {
      if (process_->is_alive()) failure = error;
    } catch (const std::exception& error) {
      failure.emplace(error.what(), "try again");
    }
    sessions_.clear();
    const std::lock_guard lock(mutex_);
    news_.failure = failure;
    news_.known_until = Time::max();
  });
}

EventPipe::~EventPipe() {
  stop();
  thread_.join();
}

// Commands have crashed runtimes that were still starting. One that has loaded a second assembly is past that.
bool EventPipe::wait_for_start() const {
  for (const Time deadline = Clock::now() + 2s; Clock::now() < deadline; std::this_thread::sleep_for(5ms)) {
    const attach::MemoryMap map = process_->read_map();
    const auto is_assembly = [](const attach::Region& region) {
      return (region.path.ends_with(".dll") || region.path.ends_with(".exe")) &&
             !region.path.ends_with("System.Private.CoreLib.dll");
    };
    if (std::ranges::any_of(map, is_assembly)) break;
    if (map.empty() || is_stopping_) return false;
  }
  return true;
}

// Names need the verbose level, at which the collector would report every 100 KB allocated. So there are two
// sessions.
void EventPipe::listen() {
  DiagnosticsSocket socket(*process_);
  std::vector<Session*> live;
  if (!options_.is_one_look) {
    const std::uint64_t wanted = (options_.collections ? keyword::gc : 0) |
                                 (options_.contention ? keyword::contention : 0) |
                                 (options_.exceptions ? keyword::exceptions : 0);
    if (wanted != 0) live.push_back(&open(socket, {wanted, informational}));
    live.push_back(&open(socket, {keyword::code, verbose}));
  }
  {
    const std::lock_guard lock(mutex_);
    news_.listening_since = live.empty() ? Time::min() : live.back()->opened;
  }
  // The runtime destroys an assembly before it frees its code, and crashes if it lists that code in between.
  const bool may_unload = has_collectible_code(*process_);
  if (!may_unload) close(socket, {&open(socket, {0, informational, true})}, 5s);
  {
    const std::lock_guard lock(mutex_);
    news_.lacks_rundown = may_unload;
    rundown_end_ = Clock::now();
  }
  const auto is_open = [](const Session* session) { return session->stream.connection != nullptr; };
  while (!is_stopping_ && !live.empty() && std::ranges::all_of(live, is_open)) receive();
  close(socket, live, 2s);
}

EventPipe::Session& EventPipe::open(DiagnosticsSocket& socket,
                                    const DiagnosticsSocket::Subscription& subscription) {
  DiagnosticsSocket::Stream stream = socket.start(subscription);
  return sessions_.emplace_back(Session{std::move(stream), Clock::now()});
}

// A session that does not end in time ends when the runtime finds its connection closed.
void EventPipe::close(const DiagnosticsSocket& socket, std::vector<Session*> sessions, attach::Duration patience) {
  const auto is_closed = [](const Session* session) { return session->stream.connection == nullptr; };
  std::erase_if(sessions, is_closed);
  try {
    for (Session* session : sessions) session->stop_command = socket.stop(session->stream.id);
  } catch (const attach::Error&) {
    // It is exiting, and what it has written is still to be read.
    patience = 200ms;
  }
  const Time start = Clock::now();
  const auto is_late = [&] { return Clock::now() > start + (is_stopping_ ? patience : 10 * patience); };
  while (!std::ranges::all_of(sessions, is_closed) && !is_late()) receive();
  for (Session* session : sessions) {
    session->stream.connection.reset();
    session->stop_command.reset();
  }
}

void EventPipe::receive() {
  std::vector<const attach::Connection*> connections;
  for (const Session& session : sessions_) {
    if (session.stream.connection) connections.push_back(session.stream.connection.get());
  }
  attach::Connection::wait_for_any(connections, 20ms);
  for (Session& session : sessions_) {
    if (!session.stream.connection) continue;
    if (!session.stream.connection->receive(session.stream.received)) session.stream.connection.reset();
    read(session);
    if (session.reader.is_damaged())
      throw attach::Error("its events are in a form that is not known", "use a newer sampler");
  }
}

void EventPipe::read(Session& session) {
  const std::lock_guard lock(mutex_);
  session.reader.read(session.stream.received, [&](Event event) {
    // A container may have a clock of its own.
    const attach::Duration behind = session.opened - session.reader.started().value_or(session.opened);
    if (behind < 0s || behind > 4s) event.time += behind;
    event.time = std::min(event.time, Clock::now());
    const std::size_t size = sizeof event + event.payload.size();
    if (waiting_bytes_ + size > most_waiting_bytes) {
      ++news_.lost;
      return;
    }
    waiting_bytes_ += size;
    news_.events.push_back(std::move(event));
  });
  news_.lost += session.reader.take_lost();
}

// Sessions deliver at their own pace. What a rundown lists may have been there long before, so nothing is known
// until it is over.
EventPipe::News EventPipe::take_news() {
  const std::lock_guard lock(mutex_);
  if (const Time complete_until = Clock::now() - longest_delay; complete_until >= rundown_end_)
    news_.known_until = std::max(news_.known_until, complete_until);
  News taken = {{},
                news_.known_until,
                news_.listening_since,
                std::exchange(news_.lost, 0),
                news_.failure,
                news_.lacks_rundown};
  if (taken.known_until == Time::min()) return taken;
  std::vector<Event>& events = news_.events;
  const auto later = std::stable_partition(events.begin(), events.end(),
                                           [&](const Event& event) { return event.time <= taken.known_until; });
  taken.events.assign(std::make_move_iterator(events.begin()), std::make_move_iterator(later));
  events.erase(events.begin(), later);
  for (const Event& event : taken.events) waiting_bytes_ -= sizeof event + event.payload.size();
  std::stable_sort(taken.events.begin(), taken.events.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  return taken;
}

}  // namespace sampler::unwind::dotnet
