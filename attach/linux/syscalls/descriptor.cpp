#include "attach/linux/syscalls/descriptor.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>

#include <array>
#include <cstdio>
#include <tuple>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {
namespace {

using Kind = Descriptor::Kind;

// The numbers are those of the kernel's admin-guide/devices.txt.
bool is_pty(unsigned major_number) { return major_number >= 136 && major_number <= 143; }

Kind kind_of_device(unsigned major_number, unsigned minor_number) {
  if (major_number == 1 && (minor_number == 5 || minor_number == 7)) return Kind::zeros;
  if (major_number == 1 && (minor_number == 8 || minor_number == 9)) return Kind::random;
  const bool is_serial = major_number == 166 || major_number == 188 || major_number == 204;
  return major_number == 4 || major_number == 5 || is_pty(major_number) || is_serial ? Kind::terminal
                                                                                     : Kind::device;
}

Kind kind_of_file(const struct statx& file) {
  switch (file.stx_mode & S_IFMT) {
    case S_IFREG: return file.stx_dev_major != 0 ? Kind::local_file : Kind::other_file;
    case S_IFBLK: return Kind::local_file;
    case S_IFIFO: return Kind::pipe;
    case S_IFSOCK: return Kind::socket;
    case S_IFCHR: return kind_of_device(file.stx_rdev_major, file.stx_rdev_minor);
    default: return Kind::event_queue;
  }
}

}  // namespace

Descriptor::Descriptor(const LinuxProcess& process, ThreadId thread, std::uint64_t number)
    : process_(process), thread_(thread), number_(static_cast<int>(number)) {
  std::array<char, 48> path;
  std::snprintf(path.data(), path.size(), "%d/fd/%d", thread, number_);
  if (::statx(process.task_folder(), path.data(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE | STATX_INO,
              &file_) == 0)
    kind_ = kind_of_file(file_);
}

std::optional<std::uint64_t> Descriptor::info(std::string_view key, int base) const {
  std::array<char, 512> text;
  std::snprintf(text.data(), text.size(), "%d/fdinfo/%d", thread_, number_);
  const UniqueFd file(::openat(process_.task_folder(), text.data(), O_RDONLY | O_CLOEXEC));
  const ssize_t length = ::read(file.get(), text.data(), text.size());
  if (length <= 0) return std::nullopt;
  return parse_number<std::uint64_t>(field_of({text.data(), static_cast<std::size_t>(length)}, key), base);
}

bool Descriptor::is_nonblocking() const { return (info("flags", 8).value_or(0) & O_NONBLOCK) != 0; }

UniqueFd Descriptor::borrow() const {
  // Closing a file can flush it, and a socket takes on the traffic class of whoever borrows it.
  const bool is_harmless =
      kind_ == Kind::pipe || kind_ == Kind::terminal || (kind_ == Kind::socket && process_.has_our_traffic_class());
  const UniqueFd handle = is_harmless ? open_pidfd(process_.id()) : UniqueFd();
  if (!handle || !process_.has_thread(thread_)) return {};
  UniqueFd borrowed(static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), number_, 0)));
  // The number may have been used again, or mean another file to this thread than to the main one.
  struct statx found = {};
  ::statx(borrowed.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &found);
  const auto identity = [](const struct statx& file) {
    return std::tuple(file.stx_dev_major, file.stx_dev_minor, file.stx_ino, file.stx_mode & S_IFMT);
  };
  return identity(found) == identity(file_) ? std::move(borrowed) : UniqueFd();
}

UniqueFd Descriptor::borrow_for_writing() const {
  UniqueFd borrowed = borrow();
  if (kind_ != Kind::terminal) return borrowed;
  // Only a new descriptor can be made not to wait. It must not write where the target's could not.
  pollfd state = {borrowed.get(), 0, 0};
  if (!borrowed || !is_pty(file_.stx_rdev_major) || ::poll(&state, 1, 0) != 0 ||
      (::fcntl(borrowed.get(), F_GETFL) & O_ACCMODE) == O_RDONLY)
    return {};
  std::array<char, 32> path;
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", borrowed.get());
  return UniqueFd(::open(path.data(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

std::uint64_t Descriptor::least_read() const {
  if (kind_ == Kind::socket) {
    int least = 1;
    socklen_t size = sizeof least;
    ::getsockopt(borrow().get(), SOL_SOCKET, SO_RCVLOWAT, &least, &size);
    return static_cast<std::uint64_t>(least);
  }
  // A pty's master, which is 5:2, shows the other side's settings and not its own.
  const bool is_master = file_.stx_rdev_major == 5 && file_.stx_rdev_minor == 2;
  termios settings = {};
  if (kind_ != Kind::terminal || is_master || ::tcgetattr(borrow().get(), &settings) != 0) return 1;
  return (settings.c_lflag & ICANON) != 0 ? 1 : settings.c_cc[VMIN];
}

bool Descriptor::is_known_to_lack(bool input) const {
  const UniqueFd borrowed = borrow();
  pollfd state = {borrowed.get(), static_cast<short>(input ? POLLIN : POLLOUT), 0};
  return borrowed && ::poll(&state, 1, 0) >= 0 && (state.revents & state.events) == 0;
}

}  // namespace sampler::attach
