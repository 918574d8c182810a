#include "output/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "output/error.h"

namespace sampler::output {
namespace {

namespace fs = std::filesystem;

const char* remedy_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR: return "create the folder, or choose another path";
    case EISDIR: return "give the name of a file";
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return "make room, or choose a path on another disk";
    case EPIPE:
    case EBADF: return "keep the reader running, or write to a file with -o";
    default: return "choose a path in a folder that you may write to";
  }
}

[[noreturn]] void fail(const std::string& path, int error_number) {
  const std::string name = path == standard_output ? "to stdout" : "'" + path + "'";
  throw Error(fmt::format("cannot write {}: {}", name, std::generic_category().message(error_number)),
              remedy_for(error_number));
}

// Returns 0, or the error.
int write_all(int fd, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = ::write(fd, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room = {fd, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

// `/dev/stdout` may lead to a regular file, which its owner still has open.
bool is_stream(const std::string& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return false;
  return !S_ISREG(status.st_mode) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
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

std::string read_file(const std::string& path) {
  constexpr std::size_t largest = std::size_t{2} << 30;
  const int fd = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status = {};
  int error_number = fd < 0 || ::fstat(fd, &status) != 0                  ? errno
                     : static_cast<std::size_t>(status.st_size) > largest ? EFBIG
                                                                          : 0;
  std::string contents;
  for (std::array<char, 1U << 16> part; error_number == 0;) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(fd, part.data(), part.size()));
    if (size == 0) break;
    error_number = size < 0                                                                        ? errno
                   : contents.append(part.data(), static_cast<std::size_t>(size)).size() > largest ? EFBIG
                                                                                                   : 0;
  }
  if (fd >= 0) ::close(fd);
  if (error_number == 0) return contents;
  throw Error(fmt::format("cannot read '{}': {}", path, std::generic_category().message(error_number)),
              error_number == EFBIG ? "the limit is 2 GB" : "check the path and its permissions");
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
  if (!is_stdout && !is_stream(path)) return Draft(path, follow_links(path), contents).replace();
  const int fd = is_stdout ? STDOUT_FILENO : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
  const int error_number = fd < 0 ? errno : write_all(fd, contents);
  if (fd >= 0 && !is_stdout) ::close(fd);
  if (error_number != 0) fail(path, error_number);
}

bool write_new_file(const std::string& path, std::string_view contents) {
  return Draft(path, path, contents).claim();
}

}  // namespace sampler::output
