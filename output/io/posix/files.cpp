#include "output/io/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <random>

#include "output/io/file_errors.h"

namespace sampler::output {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, int error_number) {
  fail_to_write(path, error_number, error_number == EDQUOT ? ENOSPC : error_number);
}

// Waits for the reader of a pipe for as long as that takes; but once a signal has asked us to end, for five
// seconds.
class ReaderWait {
 public:
  // With a negative `fd` it only pauses. False when patience has run out.
  bool pause(int fd) {
    constexpr int step_ms = 100;
    for (pollfd room = {fd, POLLOUT, 0}; !signalled_ || waited_ms_ < 5000;) {
      const int ready = ::poll(&room, 1, step_ms);
      signalled_ = signalled_ || ready < 0;
      waited_ms_ = ready > 0 || !signalled_ ? 0 : waited_ms_ + (ready == 0 ? step_ms : 0);
      if (ready > 0 || fd < 0) return true;
    }
    return false;
  }

 private:
  bool signalled_ = false;
  int waited_ms_ = 0;
};

// Returns 0, or the error.
int write_all(int fd, std::string_view contents) {
  struct stat status = {};
  // A pipe that has room takes this much without blocking.
  const std::size_t most = ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? contents.size() : PIPE_BUF;
  for (ReaderWait reader; !contents.empty();) {
    if (!reader.pause(fd)) return ETIMEDOUT;
    const ssize_t written = ::write(fd, contents.data(), std::min(contents.size(), most));
    if (written < 0 && errno != EAGAIN && errno != EINTR) return errno;
    contents.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return 0;
}

int open_stream(const std::string& path) {
  std::error_code ignored;
  for (ReaderWait reader;;) {
    const int fd = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    const int error_number = errno;
    if (fd >= 0 || error_number != ENXIO || !fs::is_fifo(path, ignored)) return fd >= 0 ? fd : -error_number;
    if (!reader.pause(-1)) return -ETIMEDOUT;
  }
}

fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int links = 0; links < most_links && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

// A complete file beside its destination, under a name of its own until it is moved there.
class Draft {
 public:
  Draft(std::string shown, fs::path destination, std::string_view contents)
      : shown_(std::move(shown)),
        destination_(std::move(destination)),
        path_(destination_.parent_path() / fmt::format(".sampler-{:08x}.tmp", std::random_device()())) {
    struct stat existing = {};
    const bool exists = ::stat(destination_.c_str(), &existing) == 0;
    if (!exists && errno != ENOENT) fail(shown_, errno);
    if (exists && S_ISDIR(existing.st_mode)) fail(shown_, EISDIR);
    if (!destination_.has_filename()) fail(shown_, ENOENT);

    const int fd = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) fail(shown_, errno);
    if (exists) ::fchmod(fd, existing.st_mode & 0777);
    int error_number = write_all(fd, contents);
    if (error_number == 0 && contents.size() > 1 && ::fdatasync(fd) != 0 && errno != EINVAL) error_number = errno;
    if (::close(fd) != 0 && error_number == 0) error_number = errno;
    if (error_number == 0) return;
    ::unlink(path_.c_str());
    fail(shown_, error_number);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::unlink(path_.c_str()); }

  void replace() const {
    if (::rename(path_.c_str(), destination_.c_str()) != 0) fail(shown_, errno);
  }

  bool claim() const {
    // Some file systems have no hard links, and others no exclusive rename.
    if (::link(path_.c_str(), destination_.c_str()) == 0) return true;
    if (errno != EEXIST &&
        ::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_NOREPLACE) == 0)
      return true;
    if (errno != EEXIST) fail(shown_, errno);
    return false;
  }

 private:
  std::string shown_;
  fs::path destination_;
  fs::path path_;
};

}  // namespace

// `/dev/stdout` may lead to a regular file, which its owner still has open.
bool is_stream(const std::string& path) {
  if (path == standard_output) return true;
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return false;
  return !S_ISREG(status.st_mode) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

std::string read_file(const std::string& path, std::size_t most_megabytes) {
  const std::size_t largest = most_megabytes << 20;
  const int fd = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status = {};
  int error_number = fd < 0 || ::fstat(fd, &status) != 0                  ? errno
                     : static_cast<std::size_t>(status.st_size) > largest ? EFBIG
                                                                          : 0;
  std::string contents;
  if (error_number == 0) contents.reserve(static_cast<std::size_t>(status.st_size));
  for (std::string part(1U << 16, 0); error_number == 0;) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(fd, part.data(), part.size()));
    if (size == 0) break;
    error_number = size < 0                                                                        ? errno
                   : contents.append(part.data(), static_cast<std::size_t>(size)).size() > largest ? EFBIG
                                                                                                   : 0;
  }
  if (fd >= 0) ::close(fd);
  if (error_number == 0) return contents;
  fail_to_read(path, error_number, most_megabytes);
}

void check_writable(const std::string& path) {
  if (path == standard_output) {
    const int flags = ::fcntl(STDOUT_FILENO, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail(path, EBADF);
    return;
  }
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail(path, errno);
  // One byte, so that a full disk shows.
  if (!is_stream(path)) Draft(path, follow_links(path), "\n");
}

void write_file(const std::string& path, std::string_view contents) {
  const bool is_stdout = path == standard_output;
  if (!is_stream(path)) return Draft(path, follow_links(path), contents).replace();
  const int fd = is_stdout ? STDOUT_FILENO : open_stream(path);
  const int error_number = fd < 0 ? -fd : write_all(fd, contents);
  if (fd >= 0 && !is_stdout) ::close(fd);
  if (error_number != 0) fail(path, error_number);
}

void write_to_stderr(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
}

bool write_new_file(const std::string& path, std::string_view contents) {
  return Draft(path, path, contents).claim();
}

}  // namespace sampler::output
