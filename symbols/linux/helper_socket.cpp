#include "symbols/linux/helper_socket.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "attach/linux/process/mapped_file.h"

namespace sampler::symbols {
namespace {

using attach::UniqueFd;

constexpr std::uint64_t longest_message = 64U << 20;
constexpr std::uint64_t largest_copy = 8U << 20;
constexpr std::uint64_t most_files = 250;

// The text follows it, and then a fingerprint for each file, which carries the descriptor.
struct Header {
  std::uint64_t text_size = 0;
  std::uint64_t files = 0;
};

// Moves all of `bytes`, and with them `*descriptor` unless that is null.
bool transfer(int socket, short direction, iovec bytes, const GivesUp& gives_up, int* descriptor = nullptr) {
  while (bytes.iov_len > 0) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    auto* rights = reinterpret_cast<cmsghdr*>(control.data());
    msghdr packet = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (descriptor != nullptr) {
      packet.msg_control = rights;
      packet.msg_controllen = control.size();
      *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptor, sizeof(int));
    }
    const ssize_t moved = direction == POLLIN ? ::recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)
                                              : ::sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      if (descriptor != nullptr) std::memcpy(std::exchange(descriptor, nullptr), CMSG_DATA(rights), sizeof(int));
      bytes = {static_cast<char*>(bytes.iov_base) + moved, bytes.iov_len - static_cast<std::size_t>(moved)};
      continue;
    }
    if (moved == 0 || errno != EAGAIN) return false;
    pollfd ready = {socket, direction, 0};
    if (::poll(&ready, 1, gives_up ? 100 : -1) == 0 && gives_up()) return false;
  }
  return true;
}

// It stays empty if the file is too large, or there is no room.
UniqueFd copy_to_memory_file(attach::Bytes bytes) {
  UniqueFd copy(::memfd_create("sampler", MFD_CLOEXEC));
  if (bytes.size() > largest_copy) return copy;
  while (!bytes.empty()) {
    const ssize_t written = ::write(copy.get(), bytes.data(), bytes.size());
    if (written <= 0) return UniqueFd(::memfd_create("sampler", MFD_CLOEXEC));
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
  return copy;
}

}  // namespace

bool send_message(int socket, const HelperMessage& message, const GivesUp& gives_up) {
  const Header header = {message.text.size(), std::min(message.files.size(), most_files)};
  std::string framed = std::string(reinterpret_cast<const char*>(&header), sizeof header).append(message.text);
  if (!transfer(socket, POLLOUT, {framed.data(), framed.size()}, gives_up)) return false;
  for (const attach::FileBytes& file : std::span(message.files).first(header.files)) {
    const UniqueFd copy = file.descriptor ? UniqueFd() : copy_to_memory_file(file.bytes);
    int descriptor = file.descriptor ? *file.descriptor : copy.get();
    std::size_t fingerprint = file.fingerprint;
    if (!transfer(socket, POLLOUT, {&fingerprint, sizeof fingerprint}, gives_up, &descriptor)) return false;
  }
  return true;
}

std::optional<HelperMessage> receive_message(int socket, const GivesUp& gives_up) {
  Header header;
  if (!transfer(socket, POLLIN, {&header, sizeof header}, gives_up) || header.text_size > longest_message ||
      header.files > most_files)
    return std::nullopt;
  HelperMessage message = {std::string(header.text_size, '\0')};
  if (!transfer(socket, POLLIN, {message.text.data(), message.text.size()}, gives_up)) return std::nullopt;
  while (message.files.size() < header.files) {
    int descriptor = -1;
    std::size_t fingerprint = 0;
    if (!transfer(socket, POLLIN, {&fingerprint, sizeof fingerprint}, gives_up, &descriptor)) return std::nullopt;
    attach::FileBytes file = attach::map_regular_file(UniqueFd(descriptor));
    file.fingerprint = fingerprint;
    // One that was written over since the parent opened it would give another build's names.
    message.files.push_back(file.is_written_over() ? attach::FileBytes() : file);
  }
  return message;
}

}  // namespace sampler::symbols
