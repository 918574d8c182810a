#include "cli/memory_limit.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "attach/linux/kernel/cgroups.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::cli {
namespace {

bool is_limited_by_cgroup = false;

rlimit limit_on(decltype(RLIMIT_AS) resource) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit;
}

}  // namespace

void stay_within_container_memory() {
  rlimit data = limit_on(RLIMIT_DATA);
  const std::string cgroups = attach::read_text("/proc/self/cgroup");
  const std::uint64_t room = attach::memory_left_in_unified(attach::cgroup_path(cgroups, "").value_or(""));
  if (room == UINT64_MAX) return;
  const rlim_t most = room + attach::bytes_in_field(attach::read_text("/proc/self/status"), "VmData");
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
