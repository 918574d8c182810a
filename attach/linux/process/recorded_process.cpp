#include "attach/linux/process/recorded_process.h"

#include <sys/stat.h>

#include "attach/linux/process/mapped_file.h"
#include "attach/linux/process/timed_opener.h"

namespace sampler::attach {

// Overlay and btrfs file systems give `stat` another device, so the inode must do. That of a deleted file soon goes
// to the next, as when a `configure` script builds one test after another.
FileBytes RecordedProcess::map_if_same(const Region& region, const UniqueFd& candidate) const {
  struct stat status = {};
  if (!candidate || ::fstat(candidate.get(), &status) != 0 || status.st_ino != region.inode) return {};
  const Duration changed = std::chrono::seconds(status.st_ctim.tv_sec) + Duration(status.st_ctim.tv_nsec);
  const Duration unchanged_for = std::chrono::system_clock::now().time_since_epoch() - changed;
  return unchanged_for >= Clock::now() - last_seen_ ? map_regular_file(candidate) : FileBytes();
}

FileBytes RecordedProcess::open_mapped_file(const Region& region) const {
  if (region.path == "[vdso]") return copy_vdso(*this, region);
  if (region.inode == 0) return {};
  return open_in_time(region.device,
                      [self = shared_from_this(), region] { return self->find_mapped_file(region); });
}

FileBytes RecordedProcess::find_mapped_file(const Region& region) const {
  FileBytes file = relative_ ? map_if_same(region, relative_->open_in_root(region.path)) : FileBytes();
  if (!file) file = map_if_same(region, open_at(AT_FDCWD, region.path, O_PATH));
  // It may have a root of its own, and still be there.
  if (const auto living = file ? nullptr : LinuxProcess::open(id_))
    file = map_if_same(region, living->open_in_root(region.path));
  return file;
}

FileBytes RecordedProcess::open_own_file(const std::string& path) const {
  return relative_ ? relative_->open_own_file(path) : FileBytes();
}

}  // namespace sampler::attach
