#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <list>
#include <sstream>
#include <thread>

#include "attach/linux/kernel/unique_fd.h"
#include "cli/naming/debuginfod.h"
#include "cli/signals.h"

namespace sampler::cli {
namespace {

constexpr const char* program = "debuginfod-find";
constexpr std::size_t most_at_once = 8;

// One run of the program, which prints the path of the file in its cache.
class Fetch {
 public:
  explicit Fetch(std::string build_id) : build_id_(std::move(build_id)) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
    output_ = attach::UniqueFd(ends[0]);
    const attach::UniqueFd input(ends[1]);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const std::array<const char*, 4> arguments = {program, "debuginfo", build_id_.c_str(), nullptr};
    if (::posix_spawnp(&id_, program, &actions, nullptr, const_cast<char* const*>(arguments.data()), environ) != 0)
      id_ = 0;
    ::posix_spawn_file_actions_destroy(&actions);
  }
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;

  ~Fetch() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
  }

  // False while it is still running.
  bool collect(std::map<std::string, std::string>& paths) {
    if (id_ != 0 && ::waitpid(id_, nullptr, WNOHANG) == 0) return false;
    id_ = 0;
    std::array<char, 4096> line{};
    const ssize_t size = ::read(output_.get(), line.data(), line.size());
    if (size > 1) paths[build_id_].assign(line.data(), static_cast<std::size_t>(size) - 1);
    return true;
  }

 private:
  std::string build_id_;
  attach::UniqueFd output_;
  pid_t id_ = 0;
};

}  // namespace

bool has_debuginfod_find() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (::access(folder.append("/").append(program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

std::map<std::string, std::string> run_debuginfod_find(const std::set<std::string>& build_ids,
                                                       attach::Time deadline) {
  std::map<std::string, std::string> paths;
  std::list<Fetch> running;
  // The signal that ended the recording, and its repeats, do not end the fetching too.
  const attach::Time earliest_stop = attach::Clock::now() + std::chrono::milliseconds(200);
  for (auto next = build_ids.begin(); next != build_ids.end() || !running.empty();) {
    while (next != build_ids.end() && running.size() < most_at_once) running.emplace_back(*next++);
    running.remove_if([&](Fetch& fetch) { return fetch.collect(paths); });
    const attach::Time now = attach::Clock::now();
    if (now >= deadline || (stop_requested().exchange(false) && now >= earliest_stop)) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return paths;
}

}  // namespace sampler::cli
