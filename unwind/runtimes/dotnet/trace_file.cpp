#include "unwind/runtimes/dotnet/trace_file.h"

#include <fmt/core.h>

#include <unordered_set>

#include "attach/base/paths.h"
#include "unwind/runtimes/dotnet/collection_log.h"
#include "unwind/runtimes/dotnet/event_log.h"
#include "unwind/runtimes/dotnet/method_log.h"
#include "unwind/runtimes/dotnet/version.h"

namespace sampler::unwind::dotnet {
namespace {

using namespace std::chrono_literals;

// Only its files may be left, and a PDB among them counts only if it has the right id.
class PastProcess final : public attach::Process {
 public:
  attach::ProcessId id() const override { return 0; }
  std::size_t read_memory(std::uint64_t /*address*/, std::span<std::uint8_t> /*into*/) const override { return 0; }
  attach::FileBytes open_mapped_file(const attach::Region& /*region*/) const override { return {}; }
  attach::FileBytes open_own_file(const std::string& path) const override { return attach::open_file(path); }
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override {
    return std::nullopt;
  }
};

// A sample says only that a thread was outside managed code. From these methods it leaves only to wait.
bool is_waiting_method(std::string_view method) {
  constexpr std::array<std::string_view, 13> starts = {"System.Threading.Monitor::Enter_Slowpath",
                                                       "System.Threading.Monitor::<Enter_Slowpath",
                                                       "System.Threading.ManualResetEventSlim::Wait",
                                                       "System.Threading.Monitor::Wait",
                                                       "System.Threading.Monitor::<Wait>",
                                                       "System.Threading.Thread::Sleep",
                                                       "System.Threading.Thread::Join",
                                                       "System.Threading.Thread::<Join",
                                                       "System.Threading.WaitHandle::",
                                                       "System.Threading.LowLevelLifoSemaphore::Wait",
                                                       "System.Threading.LowLevelMonitor::Wait",
                                                       "System.Threading.LowLevelLock::Wait",
                                                       "System.Net.Sockets.SocketAsyncEngine::EventLoop"};
  return std::ranges::any_of(starts, [&](std::string_view start) { return method.starts_with(start); });
}

// The profiler sleeps between its rounds, and waits for threads to stop, so they are further apart than it says.
class ProfilerRounds {
 public:
  explicit ProfilerRounds(attach::Duration period) : length_(period) {}

  attach::Duration length_for(const Event& sample) {
    if (threads_.contains(sample.thread)) {
      length_ = std::min<attach::Duration>(sample.time - start_, 1s);
      threads_.clear();
    }
    if (threads_.empty()) start_ = sample.time;
    threads_.insert(sample.thread);
    return length_;
  }

 private:
  std::unordered_set<std::uint64_t> threads_;
  attach::Time start_;
  attach::Duration length_;
};

}  // namespace

bool TraceFile::is_one(attach::Bytes file) {
  // Folded stacks may start with that word too, but not with a zero soon after it.
  return std::ranges::equal(attach::slice(file, 0, 8), std::string_view("Nettrace")) && file.size() > 11 &&
         file[11] == 0;
}

TraceFile::TraceFile(attach::Bytes file, symbols::ModuleSet& modules, std::function<void(std::uint64_t)> spend)
    : context_{std::make_shared<PastProcess>(), modules}, spend_(std::move(spend)) {
  if (const auto [length, version] = attach::ByteReader(file, 8).read<std::array<std::uint32_t, 2>>();
      length == 0) {
    throw attach::Error(fmt::format("it is a nettrace file of version {}, and only 4 and 5 can be read", version),
                        "record with `dotnet-trace collect`, or with DOTNET_EnableEventPipe=1");
  }
  NettraceReader reader;
  bool has_rundown = false;
  const std::uint64_t used = reader.read_from(file, [&](Event event) {
    spend_(sizeof event + event.payload.size());
    has_rundown |= event.id / Event::in_rundown == 1;
    read_description(event);
    events_.push_back(std::move(event));
  });
  if (!reader.start()) throw attach::Error("its nettrace header is damaged or cut short", "record it again");
  start_ = *reader.start();
  start_.period = std::clamp<attach::Duration>(start_.period, 1us, 1s);
  report_.lost_events = reader.take_lost();
  if (!reader.has_ended()) {
    warnings_.push_back(fmt::format("it is {} after byte {}; the rest was read",
                                    reader.is_damaged() ? "damaged" : "cut short", used));
  }
  if (!has_rundown) warnings_.emplace_back("it has no list of methods at its end, so some have no names");
  if (report_.lost_events > 0)
    warnings_.push_back(fmt::format("the runtime had no room for {} of its events", report_.lost_events));
  if (report_.names.empty()) report_.names = {Version().title()};
  std::stable_sort(events_.begin(), events_.end(), [](const Event& a, const Event& b) { return a.time < b.time; });
}

void TraceFile::read_description(const Event& event) {
  constexpr std::uint32_t runtime_information = Event::in_rundown + 187;
  attach::ByteReader reader(event.payload);
  if (event.id == Event::process_info) {
    const std::string command = attach::read_utf16(reader);
    const bool is_quoted = command.starts_with('"');
    program_ = attach::file_name_of(std::string_view(command).substr(0, command.find(is_quoted ? '"' : ' ', 1)));
  } else if (event.id == runtime_information) {
    const auto numbers = reader.read<std::array<std::uint16_t, 9>>();
    report_.names = {Version{numbers[6], numbers[7], numbers[8]}.title()};
  }
}

RuntimeReport TraceFile::read(const std::function<void(ThreadSample)>& take_sample,
                              const std::function<void(StackedEvent)>& take_event) {
  constexpr std::uint32_t in_native_code = 1;
  MethodLog methods(context_, MethodLog::Precompiled::kept);
  for (const Event& event : events_) methods.add(event, attach::Time::min());
  const auto frames_of = [&](const std::vector<std::uint64_t>& stack, attach::Time time) {
    spend_(stack.size());
    Frames frames;
    frames.reserve(stack.size());
    for (const std::uint64_t address : stack) {
      MethodLog::Entry* method = methods.find(address, time);
      if (method == nullptr) method = methods.find(address - 1, time);
      frames.push_back(method != nullptr ? methods.frame_in(*method, std::max(address - 1, method->start))
                                         : Frame(symbols::anonymous_code, address));
    }
    return frames;
  };

  CollectionLog collections;
  EventLog log(start_.pointer_size);
  ManagedRoles roles(context_.modules);
  ProfilerRounds rounds(start_.period);
  const auto give_out = [&] {
    for (LoggedEvent& logged : log.take()) {
      if (logged.stack) {
        logged.event.frames = frames_of(*logged.stack, logged.event.start);
        logged.event.walk_end = end_of_stack(*logged.stack);
        trim_to_cause(logged.event, context_.modules, roles);
      }
      take_event(std::move(logged.event));
    }
  };
  for (const Event& event : events_) {
    collections.add(event);
    log.add(event, start_.time);
    give_out();
    if (event.id != Event::thread_sample || !event.stack) continue;
    ThreadSample sample = {static_cast<attach::ThreadId>(event.thread), event.time - rounds.length_for(event),
                           event.time, frames_of(*event.stack, event.time), end_of_stack(*event.stack)};
    sample.is_waiting =
        attach::ByteReader(event.payload).read<std::uint32_t>() == in_native_code &&
        std::ranges::any_of(
            std::span(sample.frames).first(std::min<std::size_t>(sample.frames.size(), 3)),
            [&](const Frame& frame) { return is_waiting_method(method_at(context_.modules, frame)); });
    take_sample(std::move(sample));
  }
  if (report_.lost_events == 0) log.end_waits(end());
  give_out();
  collections.add_to(report_);
  log.add_to(report_);
  report_.has_events = true;
  return report_;
}

}  // namespace sampler::unwind::dotnet
