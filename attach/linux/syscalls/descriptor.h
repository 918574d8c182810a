#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// What can be learned of a descriptor of the target without a word to its file system. It allocates nothing.
class Descriptor {
 public:
  enum class Kind : std::uint8_t {
    unknown,     // it is closed, or we may not look
    local_file,  // on a block device
    other_file,  // its file system may be served over a network, or by a process
    pipe,
    socket,
    terminal,
    zeros,   // /dev/zero, /dev/full
    random,  // /dev/random, /dev/urandom
    device,
    event_queue,  // eventfd, timerfd, inotify and the like, which hand over what they have
  };

  Descriptor(const LinuxProcess& process, ThreadId thread, std::uint64_t number);

  Kind kind() const { return kind_; }
  bool is_file() const { return kind_ == Kind::local_file || kind_ == Kind::other_file; }
  std::uint64_t size() const { return file_.stx_size; }

  // A number from its `fdinfo` file.
  std::optional<std::uint64_t> info(std::string_view key, int base = 10) const;
  bool is_nonblocking() const;

  // The rest borrow the descriptor for a moment, which needs Linux 5.6.

  // None unless it is a pipe, a terminal or a socket.
  UniqueFd borrow() const;
  // One through which its pipe, socket or pseudo-terminal can be written to without a long wait.
  UniqueFd borrow_for_writing() const;
  // The fewest bytes that a read waits for: SO_RCVLOWAT, or a terminal's VMIN. 1 if that cannot be learned.
  std::uint64_t least_read() const;
  bool is_known_to_be_empty() const { return is_known_to_lack(true); }
  bool is_known_to_be_full() const { return is_known_to_lack(false); }

 private:
  bool is_known_to_lack(bool input) const;

  const LinuxProcess& process_;
  ThreadId thread_;
  int number_;
  struct statx file_ = {};
  Kind kind_ = Kind::unknown;
};

}  // namespace sampler::attach
