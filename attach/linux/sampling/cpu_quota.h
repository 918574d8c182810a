#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "attach/base/clock.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// A CPU quota that this program is under and the target is not. Once it is used up, the kernel keeps us from
// running until the next period, and a thread that we hold would wait as long.
class CpuQuota {
 public:
  // The smallest of them, if there is one.
  static std::optional<CpuQuota> find(const LinuxProcess& target);

  // Whether so much of this period's quota is left that a stop will be over before it is gone.
  bool has_room(Time now);

 private:
  CpuQuota(std::string folder, Duration quota) : folder_(std::move(folder)), quota_(quota) {}

  std::string folder_;
  Duration quota_;
  std::uint64_t periods_ = 0;
  std::uint64_t throttled_periods_ = 0;
  bool was_throttled_ = false;  // in the last period
  Time period_seen_;
  Duration used_before_{};
};

// Keeps stops from being begun late in such a quota.
class QuotaGuard {
 public:
  // The first target for which there is such a quota decides.
  void add(const LinuxProcess& target) {
    if (!quota_) quota_ = CpuQuota::find(target);
  }

  // The kernel is asked once for each `now`.
  bool allows_stop(Time now) {
    if (quota_ && std::exchange(asked_at_, now) != now) is_waiting_ = !quota_->has_room(now);
    return !is_waiting_;
  }

  // The last answer was no.
  bool is_waiting() const { return is_waiting_; }

 private:
  std::optional<CpuQuota> quota_;
  Time asked_at_;
  bool is_waiting_ = false;
};

}  // namespace sampler::attach
