#include "symbols/helper_process.h"

#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>

#include "attach/linux/kernel/cpu_clock.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"
#include "symbols/linux/helper_socket.h"

namespace sampler::symbols {
namespace {

using attach::Clock;
using attach::Duration;
using attach::Time;

constexpr std::size_t most_helpers = 16;
constexpr std::size_t most_handed_over = 1U << 20;  // bytes of files; larger ones would leave their memory behind
constexpr std::uint64_t most_memory = std::uint64_t{8} << 30;

// A helper has this in place of a program's name, then the name of its `HelperProgram`, and its socket for stdin.
constexpr std::string_view helper_name = "sampler-helper";
// Each message from a helper starts with one of these.
constexpr char is_answer = 'a';
constexpr char is_wish = 'w';
// And each that it waits for with one of these. The second comes with other files, and has it start over.
constexpr char is_request = 'r';
constexpr char is_restart = 's';

bool can_spawn = false;
std::list<std::pair<HelperProcess*, pid_t>> living;  // the one that was asked last, first
Duration cpu_of_ended{};

Duration cpu_time_of(pid_t id) {
  clockid_t clock = 0;
  return ::clock_getcpuclockid(id, &clock) == 0 ? attach::read_cpu_clock(clock).value_or(Duration()) : Duration();
}

// A helper that neither runs nor waits for a core is stuck on a file system.
GivesUp when_late_or_stuck(pid_t helper, Time deadline) {
  return [=, used = Duration(), idle_looks = 0]() mutable {
    const auto stat = attach::parse_stat(attach::read_text(attach::proc_path(helper, "stat")));
    const Duration before = std::exchange(used, cpu_time_of(helper));
    idle_looks = used == before && stat && stat->state != attach::ThreadState::running ? idle_looks + 1 : 0;
    return Clock::now() > deadline || idle_looks >= 20;
  };
}

// As in `ld.so ./sampler`. /proc/self/exe is then the loader.
bool is_started_by_loader() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(::getauxval(AT_PHDR)), ::getauxval(AT_PHNUM));
  return ::getauxval(AT_BASE) == 0 && std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) > 0;
}

// 0 if it fails. The helper takes no signal that is meant for its parent, such as Ctrl-C.
pid_t spawn_helper(const HelperProgram& program, int socket) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) ::posix_spawn_file_actions_addclose(&actions, output);
  sigset_t blocked;
  ::sigfillset(&blocked);
  for (const int wanted : {SIGBUS, SIGXCPU}) ::sigdelset(&blocked, wanted);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string title(helper_name);
  std::string name = program.name;
  const std::array<char*, 3> arguments = {title.data(), name.data(), nullptr};
  pid_t id = 0;
  const int error = ::posix_spawn(&id, "/proc/self/exe", &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? id : 0;
}

void limit_resources() {
  // A sanitizer has reserved much by now.
  const std::uint64_t reserved = attach::bytes_in_field(attach::read_text("/proc/self/status"), "VmData");
  const rlimit data = {reserved + most_memory, reserved + most_memory};
  const rlimit no_core = {};
  ::setrlimit(RLIMIT_DATA, &data);
  ::setrlimit(RLIMIT_CORE, &no_core);
  attach::prefer_own_death();
}

// So that it ends even if it is stuck when its parent is killed.
void allow_two_more_minutes() {
  rlimit cpu = {};
  ::getrlimit(RLIMIT_CPU, &cpu);
  cpu.rlim_cur =
      std::min<rlim_t>(cpu.rlim_max, static_cast<rlim_t>(cpu_time_of(::getpid()) / std::chrono::seconds(1)) + 120);
  ::setrlimit(RLIMIT_CPU, &cpu);
}

[[noreturn]] void serve(const HelperProgram& program) try {
  ::prctl(PR_SET_NAME, std::string(helper_name).c_str());
  // It must keep no pipe open that its parent was given.
  for (const int fd : attach::list_ids(AT_FDCWD, "/proc/self/fd")) {
    if (fd != STDIN_FILENO) ::close(fd);
  }
  limit_resources();
  const FileFinder ask_parent = [](std::string_view wish) {
    send_message(STDIN_FILENO, {is_wish + std::string(wish)}, {});
    return receive_message(STDIN_FILENO, {}).value();
  };
  HelperService service;
  while (const auto message = receive_message(STDIN_FILENO, {})) {
    allow_two_more_minutes();
    if (message->text.at(0) == is_restart) {
      service = program.start(message->files, ask_parent);
    } else {
      send_message(STDIN_FILENO, {is_answer + service(std::string_view(message->text).substr(1))}, {});
    }
  }
  ::_exit(0);
} catch (...) {
  ::_exit(1);
}

}  // namespace

void serve_if_helper(int count, char** arguments) {
  can_spawn = !is_started_by_loader();
  if (count != 2 || arguments[0] != helper_name) return;
  for (const HelperProgram* program = HelperProgram::last; program != nullptr; program = program->previous) {
    if (std::string_view(arguments[1]) == program->name) serve(*program);
  }
}

bool HelperProcess::spawn() {
  std::array<int, 2> ends{};
  if (!can_spawn || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
  socket_ = ends[0];
  id_ = spawn_helper(program_, ends[1]);
  ::close(ends[1]);
  if (id_ == 0) ::close(socket_);
  is_second_hand_ = false;
  return id_ != 0;
}

// Starting a process takes several times as long as reading a small file.
void HelperProcess::take_over_or_end(HelperProcess& other) {
  std::size_t size = 0;
  for (const attach::FileBytes& file : other.files_) size += file.bytes.size();
  if (needs_new_process_ || &other.program_ != &program_ || size > most_handed_over || !other.has_answered_)
    return other.end();
  living.remove({&other, other.id_});
  id_ = std::exchange(other.id_, 0);
  socket_ = other.socket_;
  is_second_hand_ = true;
}

bool HelperProcess::begin() {
  if (living.size() >= most_helpers) take_over_or_end(*living.back().first);
  if (id_ == 0 && !spawn()) return false;
  has_answered_ = false;
  living.emplace_front(this, id_);
  if (!send_message(socket_, {{is_restart}, files_}, when_late_or_stuck(id_, Clock::now() + patience_))) end();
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
  if (id_ == 0 && !in_this_process_ && !begin()) in_this_process_ = program_.start(files_, find_);
  if (id_ == 0) return;
  living.remove({this, id_});
  living.emplace_front(this, id_);
}

// An earlier file may have damaged a process that was taken over.
std::optional<std::string> HelperProcess::ask(std::string_view request) {
  auto answer = ask_once(request);
  if (!answer && is_second_hand_) {
    needs_new_process_ = true;
    answer = ask_once(request);
  }
  has_answered_ = true;
  return answer;
}

std::optional<std::string> HelperProcess::ask_once(std::string_view request) {
  warm_up();
  if (in_this_process_) return in_this_process_(request);
  if (id_ == 0) return std::nullopt;
  const Time deadline = Clock::now() + patience_;
  const GivesUp gives_up = when_late_or_stuck(id_, deadline);
  HelperMessage message = {is_request + std::string(request)};
  while (Clock::now() < deadline && send_message(socket_, message, gives_up)) {
    const auto reply = receive_message(socket_, gives_up);
    if (!reply || reply->text.empty()) break;
    if (reply->text.front() == is_answer) return reply->text.substr(1);
    message = find_(std::string_view(reply->text).substr(1));
  }
  end();
  return std::nullopt;
}

Duration HelperProcess::cpu_time() {
  Duration total = cpu_of_ended;
  for (const auto& [helper, id] : living) total += cpu_time_of(id);
  return total;
}

}  // namespace sampler::symbols
