#include "attach/linux/kernel/procfs.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {

UniqueFd open_at(int folder, const std::string& path, int flags) {
  return UniqueFd(::openat(folder, path.c_str(), flags | O_CLOEXEC));
}

int open_thread_file(int tasks, int thread, const char* file) {
  std::array<char, 48> path;
  std::snprintf(path.data(), path.size(), "%d/%s", thread, file);
  return ::openat(tasks, path.data(), O_RDONLY | O_CLOEXEC);
}

std::string read_text(int folder, const std::string& path, const BetweenReads& between_reads) {
  constexpr std::size_t limit = 256U << 20;
  const UniqueFd file = open_at(folder, path);
  std::string text;
  std::array<char, 4096> chunk;
  while (file && text.size() < limit) {
    const ssize_t length = ::read(file.get(), chunk.data(), chunk.size());
    if (length < 0) return {};
    if (length == 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(length));
    if (between_reads) between_reads();
  }
  return text;
}

std::string read_link(int folder, const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = ::readlinkat(folder, path.c_str(), target.data(), target.size());
  return length > 0 ? std::string(target.data(), static_cast<std::size_t>(length)) : std::string();
}

std::vector<int> list_ids(int folder, const std::string& path, const BetweenReads& between_reads) {
  const UniqueFd listed = open_at(folder, path, O_RDONLY | O_DIRECTORY);
  std::vector<int> ids;
  alignas(dirent64) std::array<char, 4096> entries;
  ssize_t length = 0;
  while (listed && (length = ::getdents64(listed.get(), entries.data(), entries.size())) > 0) {
    for (ssize_t at = 0; at < length;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      if (const auto id = parse_number<int>(entry->d_name)) ids.push_back(*id);
      at += entry->d_reclen;
    }
    if (between_reads) between_reads();
  }
  return ids;
}

std::uint64_t descriptor_limit() {
  static const rlim_t raised = [] {
    rlimit limit = {};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) ::getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
  }();
  return raised;
}

bool may_read_kernel_stacks() {
  static const bool may = !read_text("/proc/self/stack").empty();
  return may;
}

std::size_t read_thread_memory(int thread, std::uint64_t address, std::span<std::uint8_t> into) {
  const iovec local = {into.data(), into.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec remote = {reinterpret_cast<void*>(address), into.size()};
  return static_cast<std::size_t>(std::max<ssize_t>(::process_vm_readv(thread, &local, 1, &remote, 1, 0), 0));
}

UniqueFd open_pidfd(int process) { return UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, process, 0))); }

void prefer_own_death() {
  const UniqueFd preference = open_at(AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
  [[maybe_unused]] const ssize_t written = ::write(preference.get(), "1000", 4);
}

}  // namespace sampler::attach
