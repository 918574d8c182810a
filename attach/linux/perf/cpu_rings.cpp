#include "attach/linux/perf/cpu_rings.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

constexpr std::size_t budget_for_cpus = 32U << 20;
constexpr std::size_t largest_cpu_ring = 4U << 20;
constexpr std::size_t smallest_cpu_ring = 512U << 10;  // which any user may lock

struct TaskRecord {
  ProcessId process, parent_process;
  ThreadId thread, parent_thread;
};

struct MappingRecord {
  Task task;
  std::uint64_t start, size, file_offset;
  std::uint32_t major_number, minor_number;
  std::uint64_t inode, generation;
  std::uint32_t protection, flags;
};

std::string text_between(const RingBuffer& ring, std::uint64_t start, std::uint64_t end) {
  std::string text(end - std::min(start, end), '\0');
  ring.copy(start, text.data(), text.size());
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

Region region_of(const MappingRecord& mapping, const std::string& path) {
  Region region = {.start = mapping.start,
                   .end = mapping.start + mapping.size,
                   .file_offset = mapping.inode != 0 ? mapping.file_offset : 0,
                   .device = makedev(mapping.major_number, mapping.minor_number),
                   .inode = mapping.inode,
                   .readable = (mapping.protection & PROT_READ) != 0,
                   .executable = true};
  // Such as "//anon".
  name_region(region, path.starts_with("//") ? "" : path, (mapping.flags & MAP_SHARED) != 0);
  return region;
}

std::uint64_t origin_position(std::uint64_t position, const perf_event_header& header) {
  return header.type == PERF_RECORD_SAMPLE ? position + sizeof header
                                           : position + header.size - sizeof(RecordOrigin);
}

}  // namespace

CpuRings::CpuRings(const EventAccess& access) : access_(access) {
  std::vector<int> cpus = parse_cpu_list(read_text("/sys/devices/system/cpu/online"));
  if (cpus.empty()) {
    cpus.resize(static_cast<std::size_t>(std::max(::sysconf(_SC_NPROCESSORS_CONF), 1L)));
    std::iota(cpus.begin(), cpus.end(), 0);
  }
  // An ordinary user may lock only so much memory, and the last CPU needs as much as the first.
  for (std::size_t room =
           std::clamp(std::bit_floor(budget_for_cpus / cpus.size()), smallest_cpu_ring, largest_cpu_ring);
       room >= smallest_cpu_ring / 2; room /= 2) {
    for (const int cpu : cpus) {
      // On the main thread, which outlives a tracer thread.
      auto buffer = RingBuffer::map(open_event(idle_attributes(), ::getpid(), cpu), room);
      if (!buffer || buffer->room() < room) break;
      rings_.push_back({cpu, std::move(buffer)});
    }
    if (rings_.size() == cpus.size()) return;
    rings_.clear();
  }
}

std::size_t CpuRings::most_samples() const { return rings_.front().buffer->room() / UINT16_MAX; }

void CpuRings::ask_for_side_records(perf_event_attr& attributes) {
  attributes.task = attributes.comm = attributes.comm_exec = 1;
  attributes.mmap = attributes.mmap2 = 1;
  attributes.sample_id_all = 1;
}

void CpuRings::read(std::size_t ring, std::uint64_t position, Reader& reader) const {
  const RingBuffer& buffer = *rings_[ring].buffer;
  const auto header = buffer.at<perf_event_header>(position);
  const std::uint64_t body = position + sizeof header;
  const std::uint64_t end = origin_position(position, header);
  const auto origin = buffer.at<RecordOrigin>(end);
  const auto task = [&] {
    const auto record = buffer.at<TaskRecord>(body);
    return Task{record.process, record.thread};
  };
  switch (header.type) {
    case PERF_RECORD_SAMPLE: {
      SampleRecord sample(buffer, position, access_);
      return reader.read_sample(sample);
    }
    case PERF_RECORD_SWITCH:
      return reader.read_switch(origin, ring, (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0);
    case PERF_RECORD_FORK: return reader.read_birth(origin, task());
    case PERF_RECORD_EXIT: return reader.read_exit(origin, ring, task());
    case PERF_RECORD_COMM:
      return reader.read_name(origin, ring, buffer.at<Task>(body), text_between(buffer, body + sizeof(Task), end),
                              (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0);
    case PERF_RECORD_MMAP2:
      return reader.read_code(origin, region_of(buffer.at<MappingRecord>(body),
                                                text_between(buffer, body + sizeof(MappingRecord), end)));
    case PERF_RECORD_LOST: return reader.read_loss(ring, buffer.at(body + sizeof(std::uint64_t)));
    default: return;
  }
}

void CpuRings::drain(Reader& reader) {
  struct Next {
    Time time;
    std::size_t ring = 0;
    std::uint64_t position = 0;
    std::uint64_t head = 0;

    bool operator<(const Next& other) const { return time > other.time; }
  };
  // The rings are not read at one instant. A later record could be given out without the birth that came before it.
  const Time now = Clock::now();
  std::priority_queue<Next> queue;
  const auto enqueue = [&](Next next) {
    const RingBuffer& buffer = *rings_[next.ring].buffer;
    if (next.position >= next.head) return;
    const auto header = buffer.at<perf_event_header>(next.position);
    next.time = buffer.at<RecordOrigin>(origin_position(next.position, header)).when();
    if (next.time < now) queue.push(next);
  };
  for (std::size_t ring = 0; ring < rings_.size(); ++ring)
    enqueue({{}, ring, rings_[ring].buffer->tail(), rings_[ring].buffer->head()});
  while (!queue.empty()) {
    Next next = queue.top();
    queue.pop();
    RingBuffer& buffer = *rings_[next.ring].buffer;
    read(next.ring, next.position, reader);
    next.position +=
        std::max<std::size_t>(buffer.at<perf_event_header>(next.position).size, sizeof(perf_event_header));
    buffer.free_up_to(next.position);
    enqueue(next);
  }
}

}  // namespace sampler::attach
