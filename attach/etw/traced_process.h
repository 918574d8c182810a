#pragma once

#include <map>
#include <mutex>

#include "attach/raw_sample.h"
#include "attach/target/process.h"

namespace sampler::attach::etw {

// A process that is known through events alone. Its files are those of this machine, if it has such paths.
class TracedProcess final : public Process {
 public:
  explicit TracedProcess(ProcessId id) : id_(id) {}

  ProcessId id() const override { return id_; }
  std::size_t read_memory(std::uint64_t /*address*/, std::span<std::uint8_t> /*into*/) const override { return 0; }
  FileBytes open_mapped_file(const Region& region) const override { return open_own_file(region.path); }
  FileBytes open_own_file(const std::string& path) const override;
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override { return {}; }

  bool is_traced() const override { return true; }
  std::vector<RuntimeEvent> take_runtime_events() const override;
  void add(RuntimeEvent event);

 private:
  ProcessId id_;
  mutable std::mutex mutex_;
  mutable std::vector<RuntimeEvent> events_;
};

// The images of one process, or of the kernel, and when each was loaded.
class ImageLog {
 public:
  // `since` is `Time::min()` for one that was there before the trace.
  void add(Region image, Time since);
  void remove(std::uint64_t start, Time until);
  bool has(std::uint64_t start) const { return loaded_.contains(start); }

  // Appends those that were loaded at `time`, and narrows `until` to when that next changes.
  void list(Time time, MemoryMap& map, Time& until) const;
  std::size_t size() const { return loaded_.size() + unloaded_.size(); }
  std::uint64_t version() const { return version_; }
  void forget_before(Time time);

 private:
  struct Entry {
    Region image;
    Time since;
    Time until = Time::max();
  };

  std::map<std::uint64_t, Entry> loaded_;
  std::vector<Entry> unloaded_;
  std::uint64_t version_ = 0;
};

}  // namespace sampler::attach::etw
