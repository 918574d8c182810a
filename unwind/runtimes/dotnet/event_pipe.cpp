#include "unwind/runtimes/dotnet/event_pipe.h"

#include "symbols/clr/unpacked_assembly.h"
#include "unwind/runtimes/dotnet/collectible_code.h"
#include "unwind/runtimes/dotnet/version.h"

namespace sampler::unwind::dotnet {
namespace {

using attach::Clock;
using attach::Time;
using namespace std::chrono_literals;

// The runtime sends what it has ten times a second.
constexpr auto longest_delay = 400ms;
constexpr std::size_t most_waiting_bytes = 256U << 20;
constexpr auto longest_silence = 1s;

namespace keyword {
constexpr std::uint64_t gc = 0x1;
constexpr std::uint64_t code = 0x20018;  // loader, JIT, and the maps from IL to machine code
constexpr std::uint64_t contention = 0x4000;
constexpr std::uint64_t exceptions = 0x8000;
constexpr std::uint64_t allocation_samples = 0x800'0000'0000;
}  // namespace keyword

constexpr std::uint32_t errors = 2;
constexpr std::uint32_t informational = 4;
constexpr std::uint32_t verbose = 5;

// A session has one level for all its keywords. At the verbose level the collector reports every 100 KB that are
// allocated, and above that of errors each exception brings four more events.
std::vector<DiagnosticsSocket::Subscription> subscriptions_for(const RuntimeOptions& options,
                                                               unsigned major_version) {
  const bool needs_ticks = options.allocations && major_version < 10;
  const std::uint64_t keywords = (options.collections || needs_ticks ? keyword::gc : 0) |
                                 (options.contention ? keyword::contention : 0) |
                                 (options.allocations && !needs_ticks ? keyword::allocation_samples : 0);
  std::vector<DiagnosticsSocket::Subscription> all;
  if (keywords != 0)
    all.push_back({keywords, needs_ticks ? verbose : informational, {}, options.allocations || options.contention});
  if (options.exceptions) all.push_back({keyword::exceptions, errors, {}, true});
  return all;
}

std::size_t count_assemblies(const attach::Process& process, const attach::MemoryMap& map) {
  std::set<std::string_view> files;
  for (const attach::Region& region : map) {
    if (region.path.ends_with(".dll") || region.path.ends_with(".exe")) files.insert(region.path);
  }
  const attach::Region* program = symbols::find_program(map);
  if (!files.empty() || program == nullptr) return files.size();
  // In a bundle they have no files of their own. The first code is the launcher's, which .NET 6 splits into
  // regions.
  std::set<std::uint64_t> code;
  // One with no precompiled code is only mapped as data: from the bundle, or as a copy if it is compressed.
  std::size_t mapped = 0;
  std::size_t copied = 0;
  for (const attach::Region& region : map) {
    const bool is_of_bundle = region.inode == program->inode;
    if (region.executable && is_of_bundle) code.insert(region.start - region.file_offset);
    if (const auto base = symbols::find_unpacked_assembly(process, region)) code.insert(*base);
    mapped += region.is_shared_data && is_of_bundle ? 1 : 0;
    copied += region.is_shared_data && region.path.starts_with("/dev/zero") ? 1 : 0;
  }
  return code.size() > 1 ? std::max({code.size() - 1, mapped, copied}) : 0;
}

attach::Error silence() {
  return {"its diagnostics socket did not answer in time",
          "that happens during long collections, and in a process that is stopped or stuck"};
}

}  // namespace

EventPipe::EventPipe(std::shared_ptr<const attach::Process> process, const RuntimeOptions& options,
                     unsigned major_version)
    : process_(std::move(process)), options_(options), major_version_(major_version), silent_since_(Time::max()) {
  thread_ = std::thread([this] { run(); });
}

EventPipe::~EventPipe() {
  stop();
  thread_.join();
}

void EventPipe::run() {
  std::optional<attach::Error> failure;
  try {
    listen();
  } catch (const DiagnosticsSocket::Closed&) {
    // What it has written before its exit is still to be read.
    const auto is_open = [](const Session& session) { return session.stream.connection != nullptr; };
    try {
      while (std::ranges::any_of(sessions_, is_open) && Clock::now() < silent_since_.load() + 200ms) receive();
    } catch (const attach::Error& error) {
      failure = error;
    }
  } catch (const attach::Error& error) {
    // One that is exiting removes its socket first.
    for (const Time end = Clock::now() + 300ms; !is_stopping_ && Clock::now() < end;)
      std::this_thread::sleep_for(5ms);
    if (process_->is_alive()) failure = error;
  } catch (const std::exception& error) {
    failure.emplace(error.what(), "try again");
  }
  sessions_.clear();
  const std::lock_guard lock(mutex_);
  news_.failure = failure;
  news_.is_silent = true;
  news_.known_until = Time::max();
}

// Commands have crashed runtimes that were still starting. One that has loaded its core library has set up its
// events and its collector, and one that has loaded a second assembly is past its start.
bool EventPipe::wait_for_assemblies(std::size_t count) {
  for (const Time deadline = Clock::now() + 2s; Clock::now() < deadline; std::this_thread::sleep_for(2ms)) {
    const attach::MemoryMap map = process_->read_map();
    if (count_assemblies(*process_, map) >= count) break;
    if (map.empty() || is_stopping_) return false;
  }
  return true;
}

void EventPipe::listen() {
  // Early, so that even the first line of `Main` has its events.
  if (!wait_for_assemblies(options_.wants_stacked_events() ? 1 : 2)) return;
  DiagnosticsSocket socket(*process_);
  std::vector<Session*> live;
  if (!options_.is_one_look) {
    const Time asked = Clock::now();
    for (const auto& subscription : subscriptions_for(options_, major_version_))
      live.push_back(&open(socket, subscription));
    const std::lock_guard lock(mutex_);
    news_.has_listened = true;
    if (Clock::now() - asked > longest_silence) news_.delay = Clock::now() - asked;
  }
  if (options_.wants_stacked_events() && !wait_for_assemblies(2)) return;
  if (!options_.is_one_look) live.push_back(&open(socket, {keyword::code, verbose}));
  {
    const std::lock_guard lock(mutex_);
    news_.listening_since = live.empty() ? Time::min() : live.back()->opened;
  }
  // The runtime destroys an assembly before it frees its code, and crashes if it lists that code in between.
  const bool may_unload = has_collectible_code(*process_);
  using Rundown = DiagnosticsSocket::Rundown;
  const Rundown rundown = major_version_ <= newest_known_version ? Rundown::methods : Rundown::methods_and_lines;
  const bool is_listed =
      may_unload || close(socket, {&open(socket, {0, informational, rundown})}, options_.is_one_look ? 1s : 2s);
  if (!is_listed && options_.is_one_look) throw silence();
  {
    const std::lock_guard lock(mutex_);
    news_.lacks_rundown = may_unload;
    rundown_end_ = Clock::now();
  }
  silent_since_ = Time::max();
  const auto is_open = [](const Session* session) { return session->stream.connection != nullptr; };
  while (!is_stopping_ && !live.empty() && std::ranges::all_of(live, is_open)) receive();
  close(socket, live, options_.wants_stacked_events() ? 2s : 500ms);
}

// While the recording lasts, an answer is welcome however late it comes.
bool EventPipe::gives_up_after(attach::Duration patience) const {
  return is_stopping_ && Clock::now() - (expects_silence_ ? 100ms : patience) > silent_since_.load();
}

EventPipe::Session& EventPipe::open(DiagnosticsSocket& socket,
                                    const DiagnosticsSocket::Subscription& subscription) {
  const Time requested = silent_since_ = Clock::now();
  DiagnosticsSocket::Stream stream = socket.start(subscription, [&](const attach::Connection& connection) {
    if (gives_up_after(options_.is_one_look ? 250ms : 500ms)) throw silence();
    receive(&connection);
  });
  return sessions_.emplace_back(Session{std::move(stream), requested, Clock::now()});
}

// False unless they ended in time. They then end when the runtime finds their connections closed.
bool EventPipe::close(const DiagnosticsSocket& socket, std::vector<Session*> sessions, attach::Duration patience) {
  const auto is_closed = [](const Session* session) { return session->stream.connection == nullptr; };
  std::erase_if(sessions, is_closed);
  silent_since_ = Clock::now();
  try {
    for (Session* session : sessions) session->stop_command = socket.stop(session->stream.id);
  } catch (const attach::Error&) {
    throw DiagnosticsSocket::Closed();
  }
  const auto count_received = [&] {
    std::uint64_t sum = 0;
    for (const Session* session : sessions) sum += session->received;
    return sum;
  };
  // Events may keep coming from a runtime that cannot end the session.
  Time deadline = Time::max();
  while (!std::ranges::all_of(sessions, is_closed) && !gives_up_after(patience) && Clock::now() < deadline) {
    const std::uint64_t before = count_received();
    receive();
    if (count_received() != before) silent_since_ = Clock::now();
    if (is_stopping_) deadline = std::min(deadline, Clock::now() + 3 * patience);
  }
  const bool have_ended = std::ranges::all_of(sessions, is_closed);
  for (Session* session : sessions) {
    session->stream.connection.reset();
    session->stop_command.reset();
  }
  return have_ended;
}

void EventPipe::receive(const attach::Connection* also) {
  std::vector<const attach::Connection*> connections(also != nullptr ? 1 : 0, also);
  for (const Session& session : sessions_) {
    if (session.stream.connection) connections.push_back(session.stream.connection.get());
  }
  attach::Connection::wait_for_any(connections, 20ms);
  for (Session& session : sessions_) {
    if (!session.stream.connection) continue;
    const std::size_t unread = session.stream.received.size();
    if (!session.stream.connection->receive(session.stream.received)) session.stream.connection.reset();
    session.received += session.stream.received.size() - unread;
    read(session);
    if (session.reader.is_damaged())
      throw attach::Error("its events are in a form that is not known", "use a newer sampler");
  }
}

void EventPipe::read(Session& session) {
  const std::lock_guard lock(mutex_);
  session.reader.read(session.stream.received, [&](Event event) {
    // A container may have a clock of its own.
    const Time started = session.reader.start() ? session.reader.start()->time : session.opened;
    if (started < session.requested - 1s || started > session.opened) event.time += session.opened - started;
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
// until it is over, or until the runtime has been silent for too long.
EventPipe::News EventPipe::take_news() {
  const std::lock_guard lock(mutex_);
  const Time now = Clock::now();
  const bool is_silent = rundown_end_ == Time::max() && now - longest_silence > silent_since_.load();
  if (now - longest_delay >= rundown_end_ || is_silent)
    news_.known_until = std::max(news_.known_until, now - longest_delay);
  News taken = {{},
                news_.known_until,
                news_.listening_since,
                news_.has_listened,
                std::exchange(news_.delay, {}),
                news_.is_silent || is_silent,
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
