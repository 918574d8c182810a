#include "attach/target/growing_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "attach/base/error.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {
namespace {

Duration duration_of(const timespec& time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec); }

Duration read_clock(clockid_t clock) {
  timespec time = {};
  ::clock_gettime(clock, &time);
  return duration_of(time);
}

struct stat status_of(const UniqueFd& file) {
  struct stat status = {};
  ::fstat(file.get(), &status);
  return status;
}

// Anyone may put a file of the expected name into /tmp.
UniqueFd open_trusted(const LinuxProcess& process, const std::string& path) {
  const UniqueFd place = process.open_in_root(path, false);
  if (!place) return {};
  const auto refuse = [&](std::string_view fault) {
    throw Error(fmt::format("{} {}, and was not read", path, fault),
                "remove it, and have the process write it again");
  };
  const struct stat status = status_of(place);
  if (!S_ISREG(status.st_mode)) refuse(S_ISLNK(status.st_mode) ? "is a link" : "is not a regular file");

  const std::string facts = read_text(process.task_folder(), process.live_path("status"));
  std::string_view users = field_of(facts, "Uid");
  if (users.empty()) return {};
  bool is_own = status.st_uid == 0;
  while (!users.empty()) is_own |= parse_number<uid_t>(take_word(users)) == status.st_uid;
  if (!is_own) refuse("belongs to another user");

  const std::string times = read_text(process.task_folder(), fmt::format("{}/stat", process.id()));
  const Duration age = read_clock(CLOCK_BOOTTIME) - parse_stat(times).value_or(TaskStat()).started;
  if (read_clock(CLOCK_REALTIME) - duration_of(status.st_mtim) > age + std::chrono::seconds(2))
    refuse("is older than the process");

  UniqueFd file = open_at(AT_FDCWD, fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY | O_NONBLOCK);
  if (!file) refuse("may not be opened");
  return file;
}

class FollowedFile final : public GrowingFile {
 public:
  FollowedFile(const LinuxProcess& process, std::string path, UniqueFd file)
      : process_(process), path_(std::move(path)), file_(std::move(file)) {}

  bool was_rewritten() override {
    const bool is_other = take_replacement();
    const struct stat status = status_of(file_);
    const Duration written = duration_of(status.st_mtim);
    const bool was_touched = std::exchange(written_, written) != written;
    const bool kept_size = std::exchange(size_, status.st_size) == status.st_size;
    const auto tail_size = static_cast<off_t>(tail_.size());
    if (!is_other && !(was_touched && kept_size) && read_at(offset_ - tail_size, tail_.size()) == tail_)
      return false;
    tail_.clear();
    return std::exchange(offset_, 0) > 0;
  }

  bool read_more(std::string& into) override {
    constexpr off_t largest_piece = 256 << 10;
    constexpr std::size_t tail_size = 256;
    const std::string piece = read_at(offset_, std::clamp<off_t>(size_ - offset_, 0, largest_piece));
    offset_ += std::ssize(piece);
    into += piece;
    tail_ += piece.substr(piece.size() - std::min(piece.size(), tail_size));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
    return !piece.empty();
  }

 private:
  bool take_replacement() try {
    const UniqueFd place = process_.open_in_root(path_, false);
    if (!place || status_of(place).st_ino == status_of(file_).st_ino) return false;
    UniqueFd other = open_trusted(process_, path_);
    if (!other) return false;
    file_ = std::move(other);
    return true;
  } catch (const Error&) {
    return false;
  }

  std::string read_at(off_t offset, std::size_t size) const {
    std::string text(size, '\0');
    if (size > 0) text.resize(std::max<ssize_t>(::pread(file_.get(), text.data(), size, offset), 0));
    return text;
  }

  const LinuxProcess& process_;
  std::string path_;
  UniqueFd file_;
  off_t offset_ = 0;
  off_t size_ = 0;  // as of `was_rewritten`, so that a fast writer cannot keep the reader for ever
  Duration written_{};
  std::string tail_;  // the last that was read
};

}  // namespace

std::unique_ptr<GrowingFile> LinuxProcess::follow_own_file(const std::string& path) const {
  UniqueFd file = open_trusted(*this, path);
  return file ? std::make_unique<FollowedFile>(*this, path, std::move(file)) : nullptr;
}

}  // namespace sampler::attach
