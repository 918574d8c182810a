#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "tests/support/toolchain.h"

namespace sampler::test {

// A cgroup of the test's own. Its processes must be gone before it is.
class Cgroup {
 public:
  explicit Cgroup(const std::string& parent, const std::string& suffix = "")
      : name_(fmt::format("sampler-test-{}{}", ::getpid(), suffix)), path_(parent + "/" + name_) {
    std::error_code ignored;
    if (!std::filesystem::exists(parent + "/cgroup.procs") || !std::filesystem::create_directory(path_, ignored))
      leave_out("a cgroup in " + parent);
  }
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup() { ::rmdir(path_.c_str()); }

  // Where version 2 is mounted.
  static std::string unified() {
    return std::filesystem::exists("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
  }

  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }
  Words launcher() const { return {"sh", "-c", R"(echo $$ > "$0"/cgroup.procs && exec "$@")", path_}; }

 private:
  std::string name_;
  std::string path_;
};

// One with a CPU quota in each 100 ms.
class QuotaGroup : public Cgroup {
 public:
  explicit QuotaGroup(int milliseconds) : Cgroup(is_version_1() ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup") {
    const std::string limit = path() + (is_version_1() ? "/cpu.cfs_quota_us" : "/cpu.max");
    if (!std::filesystem::exists(limit)) leave_out("a cgroup with a CPU quota");
    write_text(limit, std::to_string(milliseconds * 1000));
  }

  int counter(const std::string& counted) const {
    const std::string text = read_file(path() + "/cpu.stat");
    return std::stoi(text.substr(text.find(counted) + counted.size()));
  }

 private:
  static bool is_version_1() { return std::filesystem::exists("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"); }
};

}  // namespace sampler::test
