#include "cli/export/shell_command.h"

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::cli {
namespace {

constexpr int supervisor_socket = 3;
constexpr std::size_t most_shell_output = 4096;

// A shell between us and the command. If we sample the command, the tracer may collect the status of a child of
// ours, but not of a grandchild; so it comes by the socket. If that closes without a word, we have died.
// It also does what posix_spawn cannot, and a fork would hold up the tracer while our memory map is copied.
constexpr const char* supervisor_script = R"(
{ ulimit -S -n "$1"; echo "$2" >/proc/self/oom_score_adj; } 2>/dev/null
{ read -r word <&3 || kill -s KILL 0; } >/dev/null 2>&1 &
/bin/sh -c -- "$3" sampler "$4" 3<&-
echo $? >&3
exec >&- 2>&-
wait)";

std::vector<char*> as_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();
  return pointers;
}

// Returns 0, or the error. In a session of its own, it is out of reach of the Ctrl-C that ends the recording.
int spawn_supervisor(pid_t& id, std::vector<std::string> arguments, std::vector<std::string> environment,
                     int output, int socket) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) ::posix_spawn_file_actions_adddup2(&actions, output, fd);
  ::posix_spawn_file_actions_adddup2(&actions, socket, supervisor_socket);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, supervisor_socket + 1);
  sigset_t none;
  ::sigemptyset(&none);
  // `sigfillset` leaves out glibc's own two signals, which the command would then ignore.
  sigset_t all;
  std::memset(&all, 0xff, sizeof all);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = ::posix_spawn(&id, "/bin/sh", &actions, &attributes, as_pointers(arguments).data(),
                                  as_pointers(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Takes nothing, as a stop of a child that we trace is reported here too. Empty once it has been collected.
std::optional<siginfo_t> peek_at_child(pid_t id) {
  siginfo_t info = {};
  if (::waitid(P_PID, static_cast<id_t>(id), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info;
}

// One that ended while it was traced is the tracer's to collect. One that has ended can no longer be seized.
void collect_supervisor(pid_t id) {
  for (int round = 0; round < 400; ++round) {
    std::optional<siginfo_t> info = peek_at_child(id);
    if (!info) return;
    const std::string status = attach::read_text(attach::proc_path(id, "status"));
    if (info->si_pid == id && info->si_code != CLD_TRAPPED && info->si_code != CLD_STOPPED &&
        attach::field_of(status, "TracerPid") == "0") {
      ::waitid(P_PID, static_cast<id_t>(id), &*info, WEXITED | WNOHANG);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// Keeps the end of what has come, and stops watching at its close.
void read_ready(pollfd& from, std::string& text) {
  if (from.revents == 0) return;
  std::array<char, most_shell_output> part{};
  const ssize_t size = TEMP_FAILURE_RETRY(::read(from.fd, part.data(), part.size()));
  if (size <= 0) from.fd = -1;
  if (size > 0) text.append(part.data(), static_cast<std::size_t>(size));
  if (text.size() > most_shell_output) text.erase(0, text.size() - most_shell_output);
}

ShellCommand::Outcome follow_command(int output, int socket, const std::function<bool()>& gives_up) {
  ShellCommand::Outcome outcome;
  std::string status;
  std::array<pollfd, 2> watched = {{{output, POLLIN, 0}, {socket, POLLIN, 0}}};
  // The supervisor holds the output open until it has told the status.
  while (watched[0].fd >= 0 && !outcome.was_killed) {
    if (::poll(watched.data(), watched.size(), 50) > 0) {
      read_ready(watched[0], outcome.output);
      read_ready(watched[1], status);
    }
    outcome.was_killed = watched[0].fd >= 0 && gives_up();
  }
  if (::poll(&watched[1], 1, 0) > 0) read_ready(watched[1], status);
  outcome.status = attach::parse_number<int>(std::string_view(status).substr(0, status.find('\n')));
  return outcome;
}

}  // namespace

std::vector<std::string> logged_shell_command(const std::string& text, const std::string& log_path) {
  return {"/bin/sh", "-c", R"(exec /bin/sh -c -- "$1" sampler </dev/null >"$2" 2>&1)", "sampler", text, log_path};
}

ShellCommand::ShellCommand(const std::string& text, const std::string& variable, const std::string& value) {
  rlimit descriptors = {};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  const std::string oom_score = attach::read_text("/proc/self/oom_score_adj");
  arguments_ = {"sh", "-c", supervisor_script, "sampler", std::to_string(descriptors.rlim_cur)};
  arguments_.insert(arguments_.end(), {oom_score.substr(0, oom_score.find('\n')), text});
  environment_ = {variable + "=" + value};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(variable + "=")) environment_.emplace_back(*entry);
  }
}

ShellCommand::Outcome ShellCommand::run(const std::string& argument, const std::function<bool()>& gives_up) const {
  const auto not_started = [](int error) {
    return Outcome{.start_failure = std::generic_category().message(error)};
  };
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return not_started(errno);
  const attach::UniqueFd output(ends[0]);
  attach::UniqueFd its_output(ends[1]);
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return not_started(errno);
  const attach::UniqueFd socket(ends[0]);
  attach::UniqueFd its_socket(ends[1]);

  std::vector<std::string> arguments = arguments_;
  arguments.push_back(argument);
  pid_t id = 0;
  if (const int error = spawn_supervisor(id, arguments, environment_, its_output.get(), its_socket.get()))
    return not_started(error);
  its_output = {};
  its_socket = {};

  Outcome outcome = follow_command(output.get(), socket.get(), gives_up);
  if (outcome.status && !outcome.was_killed) {
    ::send(socket.get(), "\n", 1, MSG_NOSIGNAL);
  } else if (peek_at_child(id)) {
    // Until it is collected, its id is no stranger's.
    ::kill(-id, SIGKILL);
  }
  collect_supervisor(id);
  return outcome;
}

}  // namespace sampler::cli
