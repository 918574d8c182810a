#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "output/profile/spike_record.h"

// The members' names are the JSON fields, on which scripts depend.
namespace sampler::output {

struct HotFunction {
  std::string name;
  double self = 0;  // fractions of all time
  double total = 0;

  bool operator==(const HotFunction&) const = default;
};

// A hot method that has run only as the JIT first compiled it, or as it was precompiled.
struct UnoptimisedMethod {
  std::string name;
  std::string tier;
  double self = 0;
  double total = 0;
};

struct UnnamedModule {
  std::string path;
  std::string build_id;
  double self = 0;   // the fraction of time with a frame of it that has no name as the leaf
  double total = 0;  // or anywhere
  std::string remedy;
  bool is_runtime = false;

  bool operator==(const UnnamedModule&) const = default;
};

struct BusyProcess {
  std::int64_t pid = 0;
  std::string title;
  double share = 0;  // of all time
  double time_s = 0;
  double system_s = 0;
};

struct RefusedProcess {
  std::int64_t pid = 0;
  std::string name;
  std::string cause;
  std::string remedy;
};

// How a recording went.
struct Statistics {
  std::string engine;
  std::string mode;
  std::string ended_by;
  std::int64_t pid = 0;
  double period_s = 0;
  double duration_s = 0;
  double sampled_s = 0;    // the sum of all weights
  double unsampled_s = 0;  // the part of that with no stack
  double user_s = 0;       // the running time, in the program's code and in the kernel's
  double system_s = 0;
  double queued_s = 0;     // for which threads waited for a core
  double throttled_s = 0;  // for which a cgroup's quota kept them from one
  std::uint64_t samples = 0;
  std::uint64_t complete_stacks = 0;
  std::uint64_t unnamed_frames = 0;
  std::uint64_t ticks = 0;
  std::uint64_t missed_ticks = 0;
  std::uint64_t threads = 0;
  std::uint64_t processes = 0;
  std::uint64_t refused_processes = 0;
  std::uint64_t stops = 0;
  std::uint64_t spared_stops = 0;
  std::uint64_t refused_stops = 0;
  double stop_us_p50 = 0;
  double stop_us_p99 = 0;
  double held_s = 0;
  double profiler_cpu_s = 0;
  std::uint64_t restarted_calls = 0;
  std::uint64_t shortened_calls = 0;
  std::uint64_t event_samples = 0;
  std::uint64_t bpf_samples = 0;
  std::uint64_t lost_records = 0;

  std::set<std::string> runtimes;
  std::array<std::uint64_t, 3> gc_collections{};  // by their oldest generation
  double gc_pause_s = 0;
  double gc_longest_pause_s = 0;
  std::map<std::string, double> activity_s;         // the time of the samples, by what the runtime was doing
  std::map<std::string, std::uint64_t> exceptions;  // by type
  std::uint64_t allocated_bytes = 0;
  double unheard_s = 0;
  std::uint64_t contentions = 0;
  double contention_s = 0;
  std::uint64_t lost_runtime_events = 0;
  std::uint64_t rejected_jit_records = 0;
  std::string trigger;  // the condition of --when that had the profile written

  bool operator==(const Statistics&) const = default;
};

// For two recordings as one. Counts and times are summed; of the others, the first's or the larger is kept.
void add_statistics(Statistics& sum, const Statistics& more);

// So that the stored comment stays short, the rarest become "[other]".
void limit_exception_types(Statistics& statistics);

// The closing summary: the statistics, and what can be worked out from the profile again and so is not stored in
// it.
struct Summary {
  Statistics statistics;
  std::vector<HotFunction> hottest;
  std::vector<UnnamedModule> modules_without_symbols;
  std::vector<UnoptimisedMethod> unoptimised;
  std::vector<std::string> files;
  std::vector<SpikeRecord> spikes;  // the strongest first
  std::vector<BusyProcess> busiest_processes;
  std::vector<RefusedProcess> refused;   // the first few
  std::vector<HotFunction> hottest_own;  // `self` takes in the libraries that each calls
};

std::string summary_json(const Summary& summary);

// The version of what we add to pprof. Raise it when an older reader would misread a newer file.
constexpr int format_version = 2;

struct StoredFacts {
  std::optional<Statistics> statistics;
  std::string host;
};

// The comment in a pprof file that holds the version and, for a recording, those facts.
std::string stored_comment(const StoredFacts& facts);
bool is_stored_comment(std::string_view comment);
// Throws Error if it is damaged, or from a later version.
StoredFacts parse_stored_comment(std::string_view comment);

}  // namespace sampler::output
