#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "attach/linux/perf/sample_record.h"
#include "attach/target/memory_map.h"

namespace sampler::attach {

// A ring buffer for each CPU, into which any number of events write.
class CpuRings {
 public:
  struct Ring {
    int cpu = 0;
    std::unique_ptr<RingBuffer> buffer;
  };

  // `ring` is an index into `all()`.
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual void read_sample(SampleRecord& sample) = 0;
    virtual void read_birth(const RecordOrigin& parent, Task child) = 0;
    virtual void read_name(const RecordOrigin& origin, std::size_t ring, Task named, std::string_view name,
                           bool is_exec) = 0;
    virtual void read_code(const RecordOrigin& origin, Region region) = 0;
    virtual void read_switch(const RecordOrigin& origin, std::size_t ring, bool leaves_core) = 0;
    virtual void read_exit(const RecordOrigin& origin, std::size_t ring, Task task) = 0;
    virtual void read_loss(std::size_t ring, std::uint64_t records) = 0;
  };

  // It has none if the kernel refuses one.
  explicit CpuRings(const EventAccess& access);

  const std::vector<Ring>& all() const { return rings_; }
  // That fit into one.
  std::size_t most_samples() const;

  // Adds to `attributes` the records that a `Reader` takes besides samples and switches.
  static void ask_for_side_records(perf_event_attr& attributes);

  // Gives out all that was recorded before this call, in the order of time.
  void drain(Reader& reader);

 private:
  void read(std::size_t ring, std::uint64_t position, Reader& reader) const;

  const EventAccess& access_;
  std::vector<Ring> rings_;
};

}  // namespace sampler::attach
