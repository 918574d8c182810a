#include "attach/linux/process/thread_files.h"

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace sampler::attach {
namespace {

// A quarter of the descriptors that this program may have, within reason: each kept one pins a page of kernel
// memory.
std::atomic<long>& spare_descriptors() {
  static std::atomic<long> spare = static_cast<long>(std::min<std::uint64_t>(descriptor_limit() / 4, 8192));
  return spare;
}

}  // namespace

std::string_view ThreadFiles::read(UniqueFd& kept, const char* file) const {
  thread_local std::array<char, 1024> text;
  UniqueFd opened;
  if (!kept) {
    opened = UniqueFd(open_thread_file(folder_, thread_, file));
    if (opened && spare_descriptors() > 0) {
      --spare_descriptors();
      kept = std::exchange(opened, {});
    }
  }
  const ssize_t length = ::pread(kept ? kept.get() : opened.get(), text.data(), text.size(), 0);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool ThreadFiles::hides_calls() const {
  return !syscall_ && !UniqueFd(open_thread_file(folder_, thread_, "syscall")) && errno == EACCES;
}

void ThreadFiles::close() {
  for (UniqueFd* kept : {&stat_, &schedstat_, &syscall_}) {
    if (*kept) ++spare_descriptors();
    *kept = {};
  }
}

}  // namespace sampler::attach
