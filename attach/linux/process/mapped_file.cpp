#include "attach/linux/process/mapped_file.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <unordered_map>

#include "attach/base/paths.h"
#include "attach/linux/kernel/page_size.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

// Touching a mapped page that a file has lost raises SIGBUS, and `cp new old` makes a file lose them all.
// Zeros take the page's place, which every parser here treats as damage.
void replace_lost_page(int signal_number, siginfo_t* info, void* /*context*/) {
  char* page = static_cast<char*>(info->si_addr) - reinterpret_cast<std::uintptr_t>(info->si_addr) % page_size;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (info->si_code == BUS_ADRERR && ::mmap(page, page_size, PROT_READ, flags, -1, 0) != MAP_FAILED) return;
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

void survive_shrinking_files() {
  struct sigaction action = {};
  action.sa_sigaction = replace_lost_page;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

// Sampling needs descriptors too, so these get a quarter at most.
std::shared_ptr<const int> keep_descriptor(const UniqueFd& path_only) {
  static std::atomic<std::uint64_t> kept = 0;
  const int copy = kept < descriptor_limit() / 4 ? ::fcntl(path_only.get(), F_DUPFD_CLOEXEC, 3) : -1;
  if (copy < 0) return nullptr;
  ++kept;
  return {new int(copy), [](const int* descriptor) {
            ::close(*descriptor);
            --kept;
            delete descriptor;
          }};
}

std::shared_ptr<const void> map_whole(const UniqueFd& path_only, std::size_t size) {
  const UniqueFd file =
      open_at(AT_FDCWD, "/proc/self/fd/" + std::to_string(path_only.get()), O_RDONLY | O_NONBLOCK);
  void* start = file ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return nullptr;
  static std::once_flag handler_installed;
  std::call_once(handler_installed, survive_shrinking_files);
  return std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); });
}

// Each of thousands of processes has the same few libraries, which are mapped once while they are in use.
class MappedFiles {
 public:
  std::shared_ptr<const void> find(const std::string& identity) {
    const std::lock_guard lock(mutex_);
    const auto found = by_identity_.find(identity);
    return found != by_identity_.end() ? found->second.lock() : nullptr;
  }

  void add(const std::string& identity, const std::shared_ptr<const void>& mapping) {
    const std::lock_guard lock(mutex_);
    by_identity_[identity] = mapping;
    if (by_identity_.size() < next_sweep_) return;
    std::erase_if(by_identity_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * by_identity_.size() + 16;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const void>> by_identity_;
  std::size_t next_sweep_ = 0;
};

}  // namespace

FileBytes map_regular_file(const UniqueFd& path_only) {
  struct stat status = {};
  if (!path_only || ::fstat(path_only.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return {};
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  const std::string identity = fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, size,
                                           status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  static MappedFiles mapped;
  std::shared_ptr<const void> mapping = mapped.find(identity);
  if (!mapping) {
    mapping = map_whole(path_only, size);
    mapped.add(identity, mapping);
  }
  if (!mapping) return {};
  return {Bytes(static_cast<const std::uint8_t*>(mapping.get()), size), identity, mapping,
          keep_descriptor(path_only)};
}

FileBytes open_file(const std::string& path) { return map_regular_file(open_at(AT_FDCWD, path, O_PATH)); }

std::string with_drive_letter(const std::string& kernel_path) { return kernel_path; }

}  // namespace sampler::attach
