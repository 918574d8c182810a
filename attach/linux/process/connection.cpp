#include "attach/target/connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "attach/base/error.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

Connection::~Connection() {
  // A helper that is being forked may hold a copy of the descriptor.
  ::shutdown(handle_, SHUT_RDWR);
  ::close(handle_);
}

bool Connection::send(Bytes message) const {
  return ::send(handle_, message.data(), message.size(), MSG_NOSIGNAL) == std::ssize(message);
}

bool Connection::receive(std::vector<std::uint8_t>& into) const {
  std::array<std::uint8_t, 128U << 10> piece;
  const ssize_t size = ::recv(handle_, piece.data(), piece.size(), 0);
  if (size > 0) into.insert(into.end(), piece.begin(), piece.begin() + size);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

void Connection::wait_for_any(std::span<const Connection* const> connections, Duration most) {
  std::vector<pollfd> watched;
  for (const Connection* connection : connections) watched.push_back({connection->handle_, POLLIN});
  ::poll(watched.data(), watched.size(), static_cast<int>(most / std::chrono::milliseconds(1)));
}

std::vector<std::string> LinuxProcess::listening_paths() const {
  constexpr std::string_view accepts_connections = "00010000";
  const std::string table = read_text(tasks_.get(), live_path("net/unix"));
  std::vector<std::string> paths;
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view line = take_line(rest);
    std::array<std::string_view, 7> columns;
    for (std::string_view& word : columns) word = take_word(line);
    if (columns[3] == accepts_connections && line.find('/') != std::string_view::npos)
      paths.emplace_back(line.substr(line.find('/')));
  }
  return paths;
}

std::unique_ptr<Connection> LinuxProcess::connect(const std::string& path) const {
  const auto refuse = [&](std::string_view fault) {
    throw Error(fmt::format("cannot connect to {}: {}", path, fault), "run as root, or as the process's user");
  };
  const UniqueFd place = open_in_root(path);
  if (!place) refuse(std::strerror(errno));
  // Through the descriptor: that keeps to the target's root, and fits the short field.
  sockaddr_un address = {AF_UNIX};
  fmt::format_to(address.sun_path, "/proc/self/fd/{}", place.get());
  const int handle = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (handle < 0) refuse(std::strerror(errno));
  auto connection = std::make_unique<Connection>(handle);
  if (::connect(handle, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    refuse(std::strerror(errno));
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (::getsockopt(handle, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != id_)
    refuse("another process listens there");
  return connection;
}

}  // namespace sampler::attach
