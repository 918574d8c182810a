#include "attach/linux/process/process_memory.h"

#include <linux/kcmp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "attach/linux/kernel/page_size.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/process/scattered_read.h"

namespace sampler::attach {
namespace {

thread_local bool avoids_page_faults = false;

// Reading a device's registers can change its state, and the `mem` file would do it.
bool is_device_memory(const Region& region) {
  const std::string& path = region.path;
  const bool is_plain =
      path.starts_with("/dev/zero") || path.starts_with("/dev/shm/") || path.starts_with("/dev/hugepages");
  return (path.starts_with("/dev/") && !is_plain) || path.starts_with("/sys/") || path.starts_with("anon_inode:");
}

// PTRACE_PEEKDATA does not wait for a page either.
std::size_t size_without_faults(ThreadId stopped, std::uint64_t address, std::size_t size) {
  for (std::uint64_t page = address - address % page_size; page < address + size; page += page_size) {
    errno = 0;
    ::ptrace(PTRACE_PEEKDATA, stopped, page, nullptr);
    if (errno == EIO || errno == EFAULT) return std::max(page, address) - address;
  }
  return size;
}

}  // namespace

ProcessMemory::NoPageFaults::NoPageFaults() { avoids_page_faults = true; }

ProcessMemory::NoPageFaults::~NoPageFaults() { avoids_page_faults = false; }

ProcessMemory::~ProcessMemory() { const UniqueFd closed(file_); }

void ProcessMemory::reopen() const {
  const int opened = open_thread_file(process_.task_folder(), process_.live_thread(), "mem");
  if (int none = -1; opened < 0 || file_.compare_exchange_strong(none, opened)) return;
  // The number stays valid for a thread that is reading.
  ::dup3(UniqueFd(opened).get(), file_, O_CLOEXEC);
}

void ProcessMemory::follow(const MemoryMap& map) {
  const std::string text = read_text(process_.task_folder(), process_.live_path("stat"));
  const TaskStat stat = parse_stat(text).value_or(TaskStat());
  may_be_shared_ = stat.has_not_called_exec && ::syscall(SYS_kcmp, process_.id(), stat.parent, KCMP_VM, 0, 0) <= 0;
  reopen();

  const std::lock_guard lock(mutex_);
  devices_.clear();
  files_and_reserves_.clear();
  for (const Region& region : map) {
    if (is_device_memory(region)) devices_.emplace_back(region.start, region.end);
    if (region.inode != 0 || !region.readable) files_and_reserves_.emplace_back(region.start, region.end);
  }
  has_devices_ = !devices_.empty();
}

void ProcessMemory::follow_if_shared() const {
  if (may_be_shared_) reopen();
}

std::size_t ProcessMemory::size_before(const Ranges& ranges, std::uint64_t address, std::size_t size) const {
  const std::lock_guard lock(mutex_);
  const auto next = std::ranges::upper_bound(ranges, address, {}, [](const auto& range) { return range.second; });
  return next == ranges.end() ? size : std::min(size, std::max(next->first, address) - address);
}

std::size_t ProcessMemory::read_file(std::uint64_t address, std::span<std::uint8_t> into) const {
  const auto read_once = [&] { return ::pread(file_, into.data(), into.size(), static_cast<off_t>(address)); };
  ssize_t size = read_once();
  // Its address space has ended.
  if (size == 0) {
    reopen();
    size = read_once();
  }
  return static_cast<std::size_t>(std::max<ssize_t>(size, 0));
}

std::size_t ProcessMemory::read(std::uint64_t address, std::span<std::uint8_t> into) const {
  if (has_devices_) into = into.first(size_before(devices_, address, into.size()));
  if (avoids_page_faults && into.size() >= page_size &&
      size_before(files_and_reserves_, address, into.size()) < into.size())
    into = into.first(resident_size(process_.live_thread(), address, into.size()));
  if (into.empty()) return 0;
  if (file_ >= 0) return read_file(address, into);
  const ThreadId thread = process_.live_thread();
  const std::size_t size = read_thread_memory(thread, address, into);
  return size > 0 && process_.has_thread(thread) ? size : 0;
}

// One process_vm_readv for many pieces takes a third of the time.
void ProcessMemory::read_each(std::span<const std::uint64_t> addresses, std::span<std::uint8_t> into) const {
  std::ranges::fill(into, 0);
  const std::size_t size = into.size() / std::max<std::size_t>(addresses.size(), 1);
  const Time now = Clock::now();
  ScatteredRead together(process_.live_thread(), size);
  for (std::size_t index = 0; index < addresses.size() && size > 0; ++index) {
    const std::uint64_t first = addresses[index];
    const std::span piece = into.subspan(index * size, size);
    if (first < page_size) continue;
    if (size <= ScatteredRead::largest_piece && recent_pages_.has(first, size, now)) {
      together.add(first, piece.data());
    } else if (read(first, piece) == size) {
      recent_pages_.note(first, size, now);
    }
  }
  together.finish();
}

std::size_t ProcessMemory::resident_size(ThreadId thread, std::uint64_t address, std::size_t size) const {
  const UniqueFd pages(open_thread_file(process_.task_folder(), thread, "pagemap"));
  constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
  std::array<std::uint64_t, 64> entries{};
  const std::uint64_t first = address / page_size;
  for (std::uint64_t page = first; page * page_size < address + size; ++page) {
    const std::size_t index = (page - first) % entries.size();
    const auto offset = static_cast<off_t>(page * sizeof(std::uint64_t));
    if (index == 0 && ::pread(pages.get(), entries.data(), sizeof entries, offset) <= 0) break;
    if ((entries[index] & present_or_swapped) == 0) return std::max(page * page_size, address) - address;
  }
  return size;
}

std::size_t ProcessMemory::read_stack(ThreadId thread, std::uint64_t address, std::span<std::uint8_t> into,
                                      bool may_be_file) const {
  if (may_be_file) into = into.first(resident_size(thread, address, into.size()));
  if (file_ < 0)
    return read_thread_memory(thread, address, into.first(size_without_faults(thread, address, into.size())));
  // The file copies each page twice.
  const Time now = Clock::now();
  if (recent_pages_.has(address, into.size(), now)) return read_thread_memory(thread, address, into);
  const std::size_t size = read(address, into);
  recent_pages_.note(address, size, now);
  return size;
}

}  // namespace sampler::attach
