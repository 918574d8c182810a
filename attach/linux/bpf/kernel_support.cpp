#include "attach/linux/bpf/kernel_support.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace sampler::attach {
namespace {

using KernelVersion = std::array<int, 3>;

KernelVersion kernel_version_in(std::string_view text) {
  KernelVersion version{};
  const char* const end = text.data() + text.size();
  const char* next = text.data();
  for (int& part : version) {
    next = std::from_chars(next, end, part).ptr;
    if (next == end || *next != '.') break;
    ++next;
  }
  return version;
}

// In these, reading a process's memory takes a lock that the interrupted code may hold, which freezes the machine.
bool may_deadlock(KernelVersion version) {
  const bool is_mended_branch = version >= KernelVersion{6, 1, 36} && version < KernelVersion{6, 2};
  return version >= KernelVersion{5, 19} && version < KernelVersion{6, 3, 10} && !is_mended_branch;
}

}  // namespace

std::optional<Error> find_kernel_refusal(std::string_view release, std::string_view build) {
  KernelVersion version = kernel_version_in(release);
  // Debian's release ends with 0, whatever the version is.
  constexpr std::string_view debian = " Debian ";
  if (const std::size_t at = build.find(debian); at != std::string_view::npos)
    version = std::max(version, kernel_version_in(build.substr(at + debian.size())));
  const std::string name = fmt::format("Linux {}", fmt::join(version, "."));
  if (version < KernelVersion{5, 15}) return Error(name + " is too old for sampler's BPF program", "it needs 5.15");
  if (may_deadlock(version))
    return Error(name + " can freeze when BPF reads a process's memory", "that is mended in 6.1.36 and 6.3.10");
  return std::nullopt;
}

}  // namespace sampler::attach
