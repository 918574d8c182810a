#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/profile/statistics.h"
#include "output/profile/timeline.h"

// Parts refer to each other by their index. All text has been through `printable`.
namespace sampler::output {

// A code segment of a module, at the file's own addresses.
struct Mapping {
  std::string path;
  std::string build_id;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;

  bool operator==(const Mapping&) const = default;
};

struct Function {
  std::string name;
  std::string system_name;  // empty if `name` is only a place or a marker
  std::string file;
  std::uint32_t start_line = 0;
  // What a runtime tells of it. A method that was compiled twice is two functions of one name.
  std::string kind;  // one of `code`; empty for native code
  std::string tier;
  std::string class_name;
  std::string assembly;

  auto operator<=>(const Function&) const = default;
};

namespace code {
constexpr std::string_view managed = "managed";
constexpr std::string_view runtime = "runtime";
constexpr std::string_view kernel = "kernel";
}  // namespace code

struct Line {
  Index function = 0;
  std::uint32_t number = 0;
  std::uint32_t discriminator = 0;

  bool operator==(const Line&) const = default;
};

struct Location {
  std::optional<Index> mapping;
  std::uint64_t address = 0;
  std::vector<Line> lines;  // the innermost inlined call first; never empty

  bool operator==(const Location&) const = default;
};

using Labels = std::map<std::string, std::string, std::less<>>;

namespace label {
constexpr const char* process = "process";
constexpr const char* process_id = "pid";
constexpr const char* title = "title";  // of the process, if it tells more than the name
constexpr const char* thread = "thread";
constexpr const char* thread_id = "tid";
constexpr const char* state = "state";
constexpr const char* cpu_mode = "cpu_mode";  // "kernel", or absent
constexpr const char* wait = "wait";
constexpr const char* waits_on = "waits_on";
constexpr const char* domain = "appdomain";
constexpr const char* gc = "gc";
constexpr const char* activity = "activity";
constexpr const char* gil = "gil";
constexpr const char* type = "object_type";    // that was allocated, thrown or locked
constexpr const char* holder = "lock_holder";  // a thread's name
}  // namespace label

// Frames that stand for no code.
namespace marker {
constexpr std::string_view incomplete = "[incomplete]";
constexpr std::string_view unsampled = "[unsampled]";
constexpr std::string_view not_stopped = "[not stopped]";
constexpr std::string_view kernel = "[kernel]";  // its code, where its functions are not known
constexpr std::string_view unnamed = "[unnamed]";
constexpr std::string_view not_own = "[outside own code]";  // all that --own-code leaves of a stack that has none
}  // namespace marker

namespace unit {
constexpr const char* nanoseconds = "nanoseconds";
constexpr const char* bytes = "bytes";
constexpr const char* count = "count";
constexpr const char* events = "events";          // of a counter that perf has sampled, such as cycles
constexpr const char* millionths = "millionths";  // of a count, for folded stacks that have fractions
}  // namespace unit

namespace event {
constexpr const char* alloc = "alloc";
constexpr const char* exceptions = "exceptions";
constexpr const char* contention = "contention";
}  // namespace event

constexpr Weight one_count = 1'000'000;  // in millionths

// What the weights measure. A recording has "cpu" or "wall" time and a runtime's events, folded stacks have bare
// "samples", and another tool's pprof file may have anything.
struct Measure {
  std::string name = "cpu";
  std::string unit = unit::nanoseconds;

  bool is_time() const { return unit == unit::nanoseconds; }
  bool is_samples() const { return name == "samples" && (unit == unit::count || unit == unit::millionths); }
  bool is_events() const;
  // Every one of its events is there, so its shares have no noise.
  bool is_complete() const { return is_events() && name != event::alloc; }
  bool operator==(const Measure&) const = default;
};

struct Stack {
  std::vector<Index> locations;  // leaf first; never empty
  Index labels = 0;
  std::uint64_t samples = 0;
  Weight weight = 0;

  bool operator==(const Stack&) const = default;
};

struct Profile {
  Measure measure;
  Weight period = 1;                   // the weight of one count in folded stacks; above 0
  std::chrono::nanoseconds started{};  // since 1970
  std::chrono::nanoseconds duration{};
  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<Labels> label_sets;
  std::vector<Stack> stacks;
  std::optional<Statistics> statistics;
  std::optional<Timeline> timeline;
  std::string host;     // on which it was recorded; may be empty
  std::string filters;  // the flags that have narrowed it since it was read; may be empty
  // Its other measures. Each has only a measure, a period, lists and a timeline; the rest is as above.
  std::vector<Profile> events;

  bool operator==(const Profile&) const = default;
};

template <typename Whole, typename Visit>
void for_each_measure(Whole& profile, const Visit& visit) {
  visit(profile);
  for (auto& events : profile.events) visit(events);
}

// Empty if there is none.
std::string_view label_of(const Labels& labels, std::string_view key);

// 0 if there is none.
std::int64_t number_in(const Labels& labels, std::string_view key);

// A thread is running, queued for a core, or blocked.
bool is_queued(const Labels& labels);
bool is_blocked(const Labels& labels);

Weight total_weight(const Profile& profile);
std::uint64_t total_samples(const Profile& profile);

}  // namespace sampler::output
