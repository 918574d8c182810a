#include "symbols/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <list>

#include "attach/linux/cpu_clock.h"
#include "attach/linux/proc_formats.h"
#include "attach/linux/procfs.h"

namespace sampler::symbols {
namespace {

using attach::Clock;
using attach::Duration;
using attach::Time;

constexpr std::size_t most_helpers = 16;
constexpr std::uint64_t most_memory = std::uint64_t{8} << 30;
constexpr std::uint64_t longest_message = 64U << 20;

std::list<std::pair<HelperProcess*, pid_t>> living;  // the one that was asked last, first
Duration cpu_of_ended{};

Duration cpu_time_of(pid_t id) {
  clockid_t clock = 0;
  return ::clock_getcpuclockid(id, &clock) == 0 ? attach::read_cpu_clock(clock).value_or(Duration()) : Duration();
}

// Says when to stop waiting for a helper. With none, never.
class Patience {
 public:
  static constexpr int milliseconds_between_looks = 100;

  Patience() = default;
  Patience(pid_t helper, Duration longest) : helper_(helper), deadline_(Clock::now() + longest) {}

  bool is_endless() const { return helper_ == 0; }
  bool is_over() const { return Clock::now() > deadline_ || idle_looks_ >= 20; }

  // A helper that neither runs nor waits for a core is stuck on a file system.
  void look() {
    const auto stat = attach::parse_stat(attach::read_text("/proc/" + std::to_string(helper_) + "/stat"));
    const Duration before = std::exchange(used_, cpu_time_of(helper_));
    idle_looks_ = used_ == before && stat && stat->state != attach::ThreadState::running ? idle_looks_ + 1 : 0;
  }

 private:
  pid_t helper_ = 0;
  Time deadline_ = Time::max();
  Duration used_{};
  int idle_looks_ = 0;
};

bool transfer(int socket, short direction, char* bytes, std::size_t size, Patience patience) {
  while (size > 0) {
    const ssize_t moved = direction == POLLIN ? ::recv(socket, bytes, size, MSG_DONTWAIT)
                                              : ::send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      bytes += moved;
      size -= static_cast<std::size_t>(moved);
      continue;
    }
    if (moved == 0 || errno != EAGAIN || patience.is_over()) return false;
    pollfd ready = {socket, direction, 0};
    if (::poll(&ready, 1, patience.is_endless() ? -1 : Patience::milliseconds_between_looks) == 0) patience.look();
  }
  return true;
}

bool send_message(int socket, std::string_view message, const Patience& patience) {
  const std::uint64_t size = message.size();
  std::string framed = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message);
  return transfer(socket, POLLOUT, framed.data(), framed.size(), patience);
}

std::optional<std::string> receive_message(int socket, const Patience& patience) {
  std::uint64_t size = 0;
  if (!transfer(socket, POLLIN, reinterpret_cast<char*>(&size), sizeof size, patience) || size > longest_message)
    return std::nullopt;
  std::string message(size, '\0');
  return transfer(socket, POLLIN, message.data(), size, patience) ? std::optional(std::move(message))
                                                                  : std::nullopt;
}

// The copy must keep no pipe open and no perf event alive. Descriptors that are only paths lead to debug files.
void let_go_of_inheritance(int socket) {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int wanted : {SIGBUS, SIGXCPU}) ::sigdelset(&signals, wanted);
  ::pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  for (const int fault : {SIGSEGV, SIGABRT, SIGFPE, SIGILL}) std::signal(fault, SIG_DFL);
  for (const int fd : attach::list_ids(AT_FDCWD, "/proc/self/fd")) {
    if (fd != socket && (::fcntl(fd, F_GETFL) & O_PATH) == 0) ::close(fd);
  }
}

void limit_resources() {
  const std::string status = attach::read_text("/proc/self/status");
  std::string_view data_size = attach::field_of(status, "VmData");
  const std::uint64_t inherited = attach::parse_number<std::uint64_t>(attach::take_word(data_size)).value_or(0)
                                  << 10;
  const rlimit data = {inherited + most_memory, inherited + most_memory};
  const rlimit no_core = {};
  ::setrlimit(RLIMIT_DATA, &data);
  ::setrlimit(RLIMIT_CORE, &no_core);
  attach::prefer_own_death();
}

[[noreturn]] void serve(int socket, const std::function<HelperProcess::Service()>& start) try {
  let_go_of_inheritance(socket);
  limit_resources();
  const HelperProcess::Service service = start();
  while (const auto request = receive_message(socket, {})) {
    // So that it ends even if it is stuck when its parent is killed.
    rlimit cpu = {};
    ::getrlimit(RLIMIT_CPU, &cpu);
    cpu.rlim_cur = std::min<rlim_t>(cpu.rlim_max,
                                    static_cast<rlim_t>(cpu_time_of(::getpid()) / std::chrono::seconds(1)) + 120);
    ::setrlimit(RLIMIT_CPU, &cpu);
    send_message(socket, service(*request), {});
  }
  ::_exit(0);
} catch (...) {
  ::_exit(1);
}

}  // namespace

HelperProcess::HelperProcess(std::function<Service()> start, Duration patience)
    : start_(std::move(start)), patience_(patience) {}

bool HelperProcess::begin() {
  if (living.size() >= most_helpers) living.back().first->end();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
  const pid_t id = ::fork();
  if (id == 0) serve(ends[1], start_);
  ::close(ends[1]);
  if (id < 0) {
    ::close(ends[0]);
    return false;
  }
  id_ = id;
  socket_ = ends[0];
  return true;
}

void HelperProcess::end() {
  if (id_ == 0) return;
  living.remove({this, id_});
  cpu_of_ended += cpu_time_of(id_);
  ::kill(id_, SIGKILL);
  ::close(socket_);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
  id_ = 0;
}

void HelperProcess::warm_up() {
  if (id_ == 0 && !in_this_process_ && !begin()) in_this_process_ = start_();
  if (in_this_process_) return;
  living.remove({this, id_});
  living.emplace_front(this, id_);
}

std::optional<std::string> HelperProcess::ask(std::string_view request) {
  warm_up();
  if (in_this_process_) return in_this_process_(request);
  const Patience patience(id_, patience_);
  auto reply = send_message(socket_, request, patience) ? receive_message(socket_, patience) : std::nullopt;
  if (!reply) end();
  return reply;
}

Duration HelperProcess::cpu_time() {
  Duration total = cpu_of_ended;
  for (const auto& [helper, id] : living) total += cpu_time_of(id);
  return total;
}

}  // namespace sampler::symbols
