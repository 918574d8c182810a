#include "attach/linux/syscalls/polled_socket.h"

#include <poll.h>
#include <sys/select.h>

#include <set>

#include "attach/linux/process/descriptor_names.h"
#include "attach/linux/syscalls/system_calls.h"

namespace sampler::attach {
namespace {

std::set<int> descriptors_of_poll(const Process& process, std::uint64_t list, std::uint32_t count) {
  std::set<int> descriptors;
  for (std::uint32_t index = 0; count <= most_polled && index < count; ++index) {
    const auto entry = process.read_value<pollfd>(list + index * sizeof(pollfd));
    if (entry && entry->fd >= 0) descriptors.insert(entry->fd);
  }
  return descriptors;
}

std::set<int> descriptors_of_select(const Process& process, std::uint32_t count,
                                    std::span<const std::uint64_t> sets) {
  std::set<int> descriptors;
  for (const std::uint64_t set : sets) {
    if (set == 0 || count > FD_SETSIZE) continue;
    const std::vector<std::uint8_t> bits = process.read_bytes(set, (count + 7) / 8);
    for (std::uint32_t fd = 0; fd < count && fd / 8 < bits.size() && descriptors.size() <= most_polled; ++fd) {
      if ((bits[fd / 8] >> fd % 8 & 1) != 0) descriptors.insert(static_cast<int>(fd));
    }
  }
  return descriptors;
}

}  // namespace

std::optional<PolledSocket> polled_socket(const LinuxProcess& process, long call,
                                          const std::array<std::uint64_t, 6>& arguments) {
  const std::string_view name = call_traits(call).name;
  std::set<int> descriptors;
  if (name == "poll" || name == "ppoll")
    descriptors = descriptors_of_poll(process, arguments[0], static_cast<std::uint32_t>(arguments[1]));
  if (name == "select" || name == "pselect") {
    descriptors = descriptors_of_select(process, static_cast<std::uint32_t>(arguments[0]),
                                        std::span(arguments).subspan(1, 3));
  }
  if (descriptors.size() > most_polled) return std::nullopt;
  std::optional<PolledSocket> socket;
  for (const int fd : descriptors) {
    std::string link = read_descriptor(process, fd);
    if (!link.starts_with("socket:")) continue;
    if (socket) return std::nullopt;
    socket = {fd, std::move(link)};
  }
  return socket;
}

}  // namespace sampler::attach
