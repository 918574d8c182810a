#pragma once

#include <map>

#include "attach/sample.h"
#include "cli/recorder/wait_names.h"
#include "unwind/runtimes/runtime_set.h"
#include "unwind/unwind.h"

namespace sampler::cli {

struct WalkedSample {
  static constexpr std::uint64_t other_stack = UINT64_MAX;

  attach::Sample sample;  // without the bytes of its stack
  unwind::Frames frames;
  unwind::WalkEnd end = unwind::WalkEnd::root;
  std::string waits_on;
  std::optional<std::uint64_t> needed;  // of a copy that the engine made itself: how many bytes, or `other_stack`
  std::optional<std::uint64_t> cut_at;  // of one that a perf event cut short, and a stop can make up for
};

struct WalkedBatch {
  std::shared_ptr<unwind::RuntimeSet> runtimes;
  attach::Time walked;
  bool last = false;
  std::vector<WalkedSample> samples;
  std::size_t bytes = 0;

  // Whether its runtimes have told of its time, or have had long enough to.
  bool is_ready() const;
};

// Does all with a sample that needs the process: unwinds it, and tells the engine what the walk has taught.
class SampleWalker {
 public:
  SampleWalker(symbols::ModuleSet& modules, const unwind::RuntimeOptions& options)
      : modules_(modules), options_(options) {}

  WalkedBatch walk(attach::Batch batch);

  // Lets the runtimes catch up, also those of processes that give no samples.
  void tend();

  void add_to(unwind::RuntimeReport& report);
  // Once the last batch of a process has been counted.
  void finish(const WalkedBatch& batch, unwind::RuntimeReport& report);

  void start_afresh() { waits_.forget(); }

 private:
  struct KnownProcess {
    std::shared_ptr<const attach::MemoryMap> code;
    symbols::AddressSpace space;
    std::shared_ptr<unwind::RuntimeSet> runtimes;
    attach::Time tended;
  };

  std::uint64_t walk(WalkedSample& walked, const KnownProcess& process);

  symbols::ModuleSet& modules_;
  const unwind::RuntimeOptions& options_;
  unwind::RuleCache rules_;
  unwind::Frames frames_;
  WaitNames waits_;
  std::map<const attach::Process*, KnownProcess> processes_;
  attach::Time next_tending_;
};

}  // namespace sampler::cli
