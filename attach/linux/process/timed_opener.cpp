#include "attach/linux/process/timed_opener.h"

#include <sys/sysmacros.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "attach/base/clock.h"
#include "attach/linux/kernel/detached_thread.h"

namespace sampler::attach {
namespace {

// It runs one job at a time, until it is given up.
struct Opener {
  void work() {
    std::unique_lock lock(mutex);
    while (!is_given_up) {
      changed.wait(lock, [&] { return job != nullptr; });
      std::function<FileBytes()> open = std::exchange(job, nullptr);
      lock.unlock();
      FileBytes file = open();
      open = nullptr;
      // Its headers are about to be read.
      [[maybe_unused]] const volatile std::size_t fingerprint = file.take_fingerprint();
      lock.lock();
      result = std::move(file);
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::function<FileBytes()> job;
  std::optional<FileBytes> result;
  bool is_given_up = false;
};

}  // namespace

FileBytes open_in_time(std::uint64_t device, std::function<FileBytes()> open) {
  thread_local std::shared_ptr<Opener> opener;
  thread_local std::map<std::uint64_t, std::weak_ptr<Opener>> stuck;
  thread_local std::pair<std::uint64_t, Time> last_answer;
  // FUSE and network file systems have no block device. Nor has that of a container, whose files come by thousands.
  const bool has_just_answered =
      last_answer.first == device && Clock::now() - last_answer.second < std::chrono::milliseconds(20);
  if (major(device) != 0 || has_just_answered) return open();
  if (const auto earlier = stuck.find(device); earlier != stuck.end() && !earlier->second.expired()) return {};
  if (!opener) {
    opener = std::make_shared<Opener>();
    start_detached_thread("opener", [own = opener] { own->work(); });
  }
  const std::shared_ptr<Opener> current = opener;
  std::unique_lock lock(current->mutex);
  current->job = std::move(open);
  current->changed.notify_all();
  if (current->changed.wait_for(lock, std::chrono::seconds(1), [&] { return current->result.has_value(); })) {
    last_answer = {device, Clock::now()};
    return std::exchange(current->result, std::nullopt).value_or(FileBytes());
  }
  current->is_given_up = true;
  stuck[device] = std::exchange(opener, nullptr);
  return {};
}

}  // namespace sampler::attach
