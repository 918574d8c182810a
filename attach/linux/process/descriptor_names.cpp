#include "attach/linux/process/descriptor_names.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <optional>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {
namespace {

// The kernel prints an address as 32-bit words in the machine's byte order, then ":" and the port.
std::string endpoint(std::string_view text) {
  constexpr std::size_t word_digits = 8;
  const std::size_t colon = std::min(text.find(':'), text.size());
  std::array<std::uint32_t, 4> words{};
  for (std::size_t index = 0; index < words.size() && (index + 1) * word_digits <= colon; ++index) {
    words[index] = parse_number<std::uint32_t>(text.substr(index * word_digits, word_digits), 16).value_or(0);
  }
  const bool is_v6 = colon > word_digits;
  std::array<char, INET6_ADDRSTRLEN> address{};
  ::inet_ntop(is_v6 ? AF_INET6 : AF_INET, words.data(), address.data(), address.size());
  const unsigned port = parse_number<unsigned>(text.substr(std::min(colon + 1, text.size())), 16).value_or(0);
  return is_v6 ? fmt::format("[{}]:{}", address.data(), port) : fmt::format("{}:{}", address.data(), port);
}

using Columns = std::array<std::string_view, 10>;

std::optional<Columns> row_with(std::string_view table, std::size_t column, std::string_view inode) {
  for (std::size_t at = table.find(inode); at != std::string_view::npos; at = table.find(inode, at + 1)) {
    std::string_view rest = table.substr(table.rfind('\n', at) + 1);
    std::string_view line = take_line(rest);
    Columns columns;
    for (std::string_view& word : columns) word = take_word(line);
    if (columns[column] == inode) return columns;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> SocketTables::find(const std::string& protocol, std::string_view inode) const {
  const auto row = row_with(tables_.at(protocol), protocol == "unix" ? 6 : 9, inode);
  if (!row) return std::nullopt;
  if (protocol == "unix") {
    const bool is_accepted = (*row)[4] != "0002" && (*row)[5] == "03";  // no datagrams, and connected
    return (*row)[7].empty() ? "unix socket" : fmt::format("unix {}{}", (*row)[7], is_accepted ? " -> client" : "");
  }
  const std::string local = fmt::format("{} {}", protocol.substr(0, 3), endpoint((*row)[1]));
  return (*row)[2].ends_with(":0000") ? local : fmt::format("{} -> {}", local, endpoint((*row)[2]));
}

std::optional<std::string> SocketTables::addresses_of(const LinuxProcess& process, std::string_view descriptor) {
  constexpr std::string_view prefix = "socket:[";
  if (!descriptor.starts_with(prefix)) return std::nullopt;
  const std::string_view inode = descriptor.substr(prefix.size(), descriptor.size() - prefix.size() - 1);
  if (Clock::now() > expiry_) tables_.clear();
  for (const auto& [protocol, table] : tables_) {
    if (auto addresses = find(protocol, inode)) return addresses;
  }
  std::optional<std::string> addresses;
  tables_.clear();
  for (const std::string protocol : {"tcp", "tcp6", "udp", "udp6", "unix"}) {
    tables_[protocol] = read_text(process.task_folder(), process.live_path("net/" + protocol));
    addresses = find(protocol, inode);
    if (addresses) break;
  }
  expiry_ = Clock::now() + std::chrono::seconds(1);
  return addresses;
}

std::string read_descriptor(const LinuxProcess& process, int fd) {
  return read_link(process.task_folder(), process.live_path(fmt::format("fd/{}", fd)));
}

}  // namespace sampler::attach
