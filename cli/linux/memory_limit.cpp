#include "cli/memory_limit.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace sampler::cli {
namespace {

namespace fs = std::filesystem;

bool is_limited_by_cgroup = false;

// The rest of the first line that starts with `key`.
std::string value_in(const fs::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

// 0 for "max", and where there is none.
rlim_t number_in(const fs::path& path, std::string_view key = "") {
  return std::strtoull(value_in(path, key).c_str(), nullptr, 10);
}

// The kernel can take cached files back, so only anonymous memory counts as used.
rlim_t room_in_cgroups() {
  rlim_t room = RLIM_INFINITY;
  fs::path folder = "/sys/fs/cgroup";
  for (const fs::path& part : fs::path("." + value_in("/proc/self/cgroup", "0::"))) {
    folder /= part;
    if (const rlim_t most = number_in(folder / "memory.max"); most > 0)
      room = std::min(room, most - std::min(most, number_in(folder / "memory.stat", "anon ")));
  }
  return room;
}

rlimit limit_on(decltype(RLIMIT_AS) resource) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit;
}

}  // namespace

void stay_within_container_memory() {
  rlimit data = limit_on(RLIMIT_DATA);
  const rlim_t room = room_in_cgroups();
  if (room == RLIM_INFINITY) return;
  const rlim_t most = room + (number_in("/proc/self/status", "VmData:") << 10);
  if (most >= data.rlim_cur) return;
  data.rlim_cur = most;
  is_limited_by_cgroup = ::setrlimit(RLIMIT_DATA, &data) == 0;
}

output::Error out_of_memory() {
  const rlim_t data = limit_on(RLIMIT_DATA).rlim_cur;
  const rlim_t most = std::min(data, limit_on(RLIMIT_AS).rlim_cur);
  if (most == RLIM_INFINITY) return {"it needs more memory than the machine has", "use a larger machine"};
  return {fmt::format("it needs more than {} MB of memory, which is the limit", most >> 20),
          most != data           ? "raise `ulimit -v`"
          : is_limited_by_cgroup ? "that is what the cgroup's memory.max leaves; run it outside the container"
                                 : "raise `ulimit -d`"};
}

}  // namespace sampler::cli
