#include "attach/linux/process/own_needs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/find_process.h"

namespace sampler::attach {
namespace {

bool serves_kernel(std::string_view file) {
  constexpr std::array servers = {
      "/dev/fuse", "/dev/cuse", "/dev/nbd", "/dev/ublkc", "anon_inode:[fanotify]", "anon_inode:seccomp notify"};
  return std::ranges::any_of(servers, [&](const char* server) { return file.starts_with(server); });
}

bool takes_our_output(const LinuxProcess& process, int descriptor, const std::string& file) {
  static const std::array outputs = {read_link(AT_FDCWD, "/proc/self/fd/1"),
                                     read_link(AT_FDCWD, "/proc/self/fd/2")};
  if (file.ends_with("/ptmx")) {
    const std::string details =
        read_text(process.task_folder(), process.live_path(fmt::format("fdinfo/{}", descriptor)));
    return std::ranges::count(outputs, fmt::format("/dev/pts/{}", field_of(details, "tty-index"))) > 0;
  }
  if (!file.starts_with("pipe:") || std::ranges::count(outputs, file) == 0) return false;
  // The link's mode tells which end it is.
  struct stat link = {};
  const std::string path = process.live_path(fmt::format("fd/{}", descriptor));
  return ::fstatat(process.task_folder(), path.c_str(), &link, AT_SYMLINK_NOFOLLOW) == 0 &&
         (link.st_mode & S_IRUSR) != 0;
}

}  // namespace

bool is_our_ancestor(ProcessId id) { return id != ::getpid() && descends_from(::getpid(), id); }

// As the first process of a pid namespace, we are the parent of every orphan.
bool is_ours(ProcessId id) {
  if (::getpid() != 1) return descends_from(id, ::getpid());
  return read_link(AT_FDCWD, proc_path(id, "exe")) == read_link(AT_FDCWD, "/proc/self/exe");
}

bool is_needed_by_us(const LinuxProcess& process) {
  // A server opens these early, and may have a million sockets after them.
  constexpr int highest_descriptor = 255;
  if (is_our_ancestor(process.id()) || process.name() == "systemd-journal") return true;
  for (int descriptor = 0; descriptor <= highest_descriptor; ++descriptor) {
    const std::string file = read_link(process.task_folder(), process.live_path(fmt::format("fd/{}", descriptor)));
    if (serves_kernel(file) || takes_our_output(process, descriptor, file)) return true;
  }
  return false;
}

}  // namespace sampler::attach
