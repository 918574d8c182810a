#include "attach/linux/process/linux_process.h"

#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "attach/linux/kernel/cgroups.h"
#include "attach/linux/kernel/page_size.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/descriptor_names.h"
#include "attach/linux/process/mapped_file.h"
#include "attach/linux/process/memory_image.h"
#include "attach/linux/process/process_title.h"
#include "attach/linux/process/timed_opener.h"

namespace sampler::attach {
namespace {

std::atomic<std::size_t> open_processes = 0;

}  // namespace

FileBytes copy_vdso(const Process& process, const Region& region) {
  constexpr std::uint64_t largest = 1U << 20;
  std::vector<std::uint8_t> image(std::min(region.end - region.start, largest));
  if (process.read_memory(region.start, image) != image.size()) {
    image.resize(read_thread_memory(::getpid(), ::getauxval(AT_SYSINFO_EHDR), image));
  }
  FileBytes file = FileBytes::from_copy(std::move(image));
  const std::string_view text(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  file.identity = fmt::format("vdso:{}", std::hash<std::string_view>()(text));
  return file;
}

std::shared_ptr<LinuxProcess> LinuxProcess::open(ProcessId id) {
  UniqueFd tasks = open_at(AT_FDCWD, proc_path(id, "task"), O_PATH | O_DIRECTORY);
  return tasks ? std::make_shared<LinuxProcess>(id, std::move(tasks)) : nullptr;
}

LinuxProcess::LinuxProcess(ProcessId id, UniqueFd tasks) : id_(id), tasks_(std::move(tasks)), live_thread_(id) {
  if (clockid_t clock{}; ::clock_getcpuclockid(id, &clock) == 0) cpu_clock_ = clock;
  find_live_thread();
  root_ = open_at(tasks_.get(), live_path("root"), O_PATH | O_DIRECTORY);
  memory_.reopen();
  ++open_processes;
}

LinuxProcess::~LinuxProcess() { --open_processes; }

std::size_t LinuxProcess::count() { return open_processes; }

bool LinuxProcess::has_memory(ThreadId thread) const {
  const std::string sizes = read_text(tasks_.get(), std::to_string(thread) + "/statm");
  return !sizes.empty() && !sizes.starts_with("0 ");
}

MemoryMap LinuxProcess::read_map() const {
  MemoryMap map = parse_maps(read_text(tasks_.get(), live_path("maps")));
  memory_.follow(map);
  return map;
}

std::uint64_t LinuxProcess::spare_memory() const {
  return std::min(bytes_in_field(read_text("/proc/meminfo"), "MemAvailable"),
                  memory_left_in(read_text(tasks_.get(), live_path("cgroup"))));
}

ThreadId LinuxProcess::inner_id(ThreadId thread) const {
  const std::string status = read_text(tasks_.get(), std::to_string(thread) + "/status");
  const std::string_view ids = field_of(status, "NSpid");
  return parse_number<ThreadId>(ids.substr(ids.rfind('\t') + 1)).value_or(0);
}

bool LinuxProcess::find_live_thread() {
  if (has_memory(live_thread_)) return true;
  const std::vector<ThreadId> threads = list_threads();
  const auto live = std::ranges::find_if(threads, [&](ThreadId thread) { return has_memory(thread); });
  if (live != threads.end()) live_thread_ = *live;
  return live != threads.end();
}

bool LinuxProcess::is_exiting(ThreadId thread) const {
  const auto stat = parse_stat(read_text(tasks_.get(), std::to_string(thread) + "/stat"));
  return !stat || stat->is_exiting;
}

bool LinuxProcess::has_exited() {
  return !find_live_thread() || (count_threads() <= 1 && is_exiting(live_thread_));
}

bool LinuxProcess::has_thread(ThreadId thread) const {
  return static_cast<bool>(UniqueFd(open_thread_file(tasks_.get(), thread, ".")));
}

bool LinuxProcess::shares_namespace(const std::string& kind) const {
  return read_link(tasks_.get(), live_path("ns/" + kind)) == read_link(AT_FDCWD, "/proc/self/ns/" + kind);
}

bool LinuxProcess::has_our_traffic_class() const {
  if (has_our_traffic_class_) return *has_our_traffic_class_;
  const std::string ours = read_text("/proc/self/cgroup");
  const std::string theirs = read_text(tasks_.get(), live_path("cgroup"));
  const auto is_same = [&](std::string_view name) { return cgroup_path(ours, name) == cgroup_path(theirs, name); };
  return has_our_traffic_class_.emplace(is_same("net_cls") && is_same("net_prio"));
}

std::vector<ThreadId> LinuxProcess::list_threads(const BetweenReads& between_reads) const {
  return list_ids(tasks_.get(), ".", between_reads);
}

std::size_t LinuxProcess::count_threads() const {
  struct stat status = {};
  // A folder has two links of its own, and one from each folder inside it.
  return ::fstat(tasks_.get(), &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

std::string LinuxProcess::name() const {
  std::string name = read_text(tasks_.get(), std::to_string(id_) + "/comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

std::string LinuxProcess::title(std::string_view name) const {
  return process_title(read_text(tasks_.get(), live_path("cmdline")), name);
}

Duration LinuxProcess::age() const {
  const Duration started =
      parse_stat(read_text(tasks_.get(), std::to_string(id_) + "/stat")).value_or(TaskStat()).started;
  return read_cpu_clock(CLOCK_BOOTTIME).value_or(started) - started;
}

ProcessId LinuxProcess::parent() const {
  return parse_stat(read_text(tasks_.get(), std::to_string(id_) + "/stat")).value_or(TaskStat()).parent;
}

std::optional<Duration> LinuxProcess::cpu_time() const {
  const auto time = read_clock();
  // The clock goes by the id.
  return count_threads() > 0 ? time : std::nullopt;
}

std::optional<Duration> LinuxProcess::children_cpu_time() const {
  const std::string text = read_text(tasks_.get(), std::to_string(id_) + "/stat");
  const auto stat = parse_stat(text);
  return stat ? std::optional(stat->children_cpu) : std::nullopt;
}

std::optional<std::string> LinuxProcess::describe_socket(const std::string& descriptor) const {
  thread_local SocketTables tables;
  return tables.addresses_of(*this, descriptor);
}

UniqueFd LinuxProcess::open_in_root(const std::string& path, bool follows_last_link) const {
  if (!root_ || !path.starts_with('/')) return {};
  open_how how = {};
  how.flags = O_PATH | O_CLOEXEC | (follows_last_link ? 0 : O_NOFOLLOW);
  how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
  UniqueFd file(static_cast<int>(::syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
  if (file || (errno != ENOSYS && errno != EPERM)) return file;

  // Before Linux 5.6 a link cannot be kept inside the root, so follow none.
  UniqueFd reached = open_at(root_.get(), ".", O_PATH);
  for (std::size_t start = 1; reached && start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string part = path.substr(start, end - start);
    if (part == "..") return {};
    if (!part.empty()) reached = open_at(reached.get(), part, O_PATH | O_NOFOLLOW);
    start = end + 1;
  }
  return reached;
}

FileBytes LinuxProcess::open_own_file(const std::string& path) const {
  return map_regular_file(open_in_root(path));
}

// Overlay and btrfs file systems give `stat` another device, and some another inode, than the map shows.
// Then the bytes decide, if the target is still there to be compared with.
bool LinuxProcess::is_mapped_by(const Region& region, const UniqueFd& candidate, const FileBytes& file) const {
  struct stat status = {};
  if (::fstat(candidate.get(), &status) != 0 || region.file_offset >= file.bytes.size()) return false;
  const bool same_inode = status.st_ino == region.inode;
  if (same_inode && status.st_dev == region.device) return true;
  if (!same_inode && (region.deleted || status.st_dev == region.device)) return false;

  const Bytes expected = file.bytes.subspan(region.file_offset);
  std::vector<std::uint8_t> mapped(std::min({expected.size(), region.end - region.start, 16 * page_size}));
  if (read_memory(region.start, mapped) != mapped.size()) return same_inode;
  return std::ranges::equal(mapped, expected.first(mapped.size()));
}

FileBytes LinuxProcess::open_mapped_file(const Region& region) const {
  if (region.path == "[vdso]") return copy_vdso(*this, region);
  if (region.inode == 0) return {};
  // Other processes must not wait for this one.
  if (count() == 1) return find_mapped_file(region);
  return open_in_time(region.device,
                      [self = shared_from_this(), region] { return self->find_mapped_file(region); });
}

FileBytes LinuxProcess::find_mapped_file(const Region& region) const {
  const auto if_mapped = [&](const UniqueFd& candidate) {
    const FileBytes file = map_regular_file(candidate);
    return file && is_mapped_by(region, candidate, file) ? file : FileBytes();
  };
  const std::string by_address =
      fmt::format("/proc/{}/map_files/{:x}-{:x}", live_thread_.load(), region.start, region.end);
  // The map spells a path from our root if the file can be reached from there (a chroot), else from the target's.
  FileBytes file = if_mapped(open_in_root(region.path));
  if (!file) file = if_mapped(open_at(AT_FDCWD, region.path, O_PATH));
  if (!file) file = if_mapped(open_at(AT_FDCWD, by_address, O_PATH));
  if (!file) file = if_mapped(open_at(tasks_.get(), live_path("exe"), O_PATH));
  // Only root may open a deleted library.
  return file ? file : copy_loaded_image(*this, region);
}

}  // namespace sampler::attach
