#include "tests/support/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

Words thread_files(int process, const std::string& name) {
  Words contents;
  std::error_code ignored;
  for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", process), ignored)) {
    if (std::string text = read_file(thread.path() / name); !text.empty()) contents.push_back(std::move(text));
  }
  return contents;
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "sampler-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Words Scratch::names() const {
  Words found;
  for (const auto& entry : fs::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::ranges::sort(found);
  return found;
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

void write_text(const std::string& path, const std::string& contents) { std::ofstream(path) << contents; }

Words split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("gave up waiting until " + what);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Child::Child(const Words& command, const ChildOptions& options) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::string folder = options.folder.empty() ? scratch_.path().string() : options.folder;
  const std::string out_path = scratch_ / "out";
  const std::string err_path = scratch_ / "err";
  id_ = ::fork();
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ > 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The kernel drops a TSTP for a group that has no parent in its session, and a runner may have left signals
  // ignored.
  if (options.has_own_session) ::setsid();
  ::setpgid(0, 0);
  for (int number = 1; number < SIGRTMIN; ++number) std::signal(number, SIG_DFL);
  constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(options.out >= 0 ? options.out : ::open(out_path.c_str(), flags, 0600), STDOUT_FILENO);
  ::dup2(options.err >= 0 ? options.err : ::open(err_path.c_str(), flags, 0600), STDERR_FILENO);
  ::closefrom(STDERR_FILENO + 1);
  if (::chdir(folder.c_str()) == 0) ::execvp(arguments.front(), arguments.data());
  ::_exit(127);
}

Child::~Child() {
  if (collected_) return;
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (!collected_) ::kill(id_, number);
}

Result Child::wait() {
  int status = 0;
  rusage usage = {};
  TEMP_FAILURE_RETRY(::wait4(id_, &status, 0, &usage));
  collected_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err(),
          seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), static_cast<double>(usage.ru_maxrss) / 1024};
}

std::string Child::states() const {
  std::string letters;
  for (const std::string& stat : thread_files(id_, "stat")) letters += stat.at(stat.rfind(')') + 2);
  return letters;
}

bool Child::is_traced() const {
  return std::ranges::any_of(thread_files(id_, "status"), [](const std::string& status) {
    return status.find("TracerPid:\t0\n") == std::string::npos;
  });
}

bool Child::has_thread_named(const std::string& name) const {
  const auto has_it = [&](const std::string& id) {
    return std::ranges::count(thread_files(std::stoi(id), "comm"), name + "\n") > 0;
  };
  return has_it(pid()) ||
         std::ranges::any_of(split(read_file(fmt::format("/proc/{0}/task/{0}/children", id_)), ' '), has_it);
}

bool Child::waits_in(const std::string& function) const {
  return std::ranges::any_of(thread_files(id_, "stack"),
                             [&](const std::string& stack) { return stack.find(function) != std::string::npos; });
}

bool Child::is_in_call(long number) const {
  return std::ranges::any_of(thread_files(id_, "syscall"),
                             [&](const std::string& call) { return call.starts_with(fmt::format("{} ", number)); });
}

double Child::cpu_seconds() const {
  clockid_t clock = 0;
  timespec time = {};
  if (::clock_getcpuclockid(id_, &clock) != 0 || ::clock_gettime(clock, &time) != 0)
    throw std::runtime_error("no CPU clock");
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

long Child::timeslices() const {
  long sum = 0;
  for (const std::string& times : thread_files(id_, "schedstat")) sum += std::stol(split(times, ' ').at(2));
  return sum;
}

Words Child::children() const {
  Words ids;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const std::string stat = read_file(entry.path() / "stat");
    if (stat.find(") ") == std::string::npos || entry.is_symlink()) continue;
    if (split(stat.substr(stat.rfind(')')), ' ').at(2) == pid()) ids.push_back(entry.path().filename());
  }
  return ids;
}

void Child::wait_for_work(double seconds) const {
  const double before = cpu_seconds();
  wait_until("the target has worked", [&] { return cpu_seconds() > before + seconds; });
}

Target::Target(const Words& command) : Child(command) {
  wait_until("the target is ready", [&] {
    if (states() == "Z") throw std::runtime_error("the target exited: " + out() + err());
    return out().starts_with("ready\n");
  });
}

std::string Target::finish() {
  signal(SIGUSR2);
  const Result result = wait();
  if (result.status != 0)
    throw std::runtime_error(fmt::format("the target ended with {}: {}", result.status, result.out));
  return result.out.substr(result.out.find('\n') + 1);
}

Result run(const Words& command, const ChildOptions& options) { return Child(command, options).wait(); }

std::string output_of(const Words& command) {
  Result result = run(command);
  if (result.status != 0) {
    throw std::runtime_error(
        fmt::format("`{}` ended with {}: {}", fmt::join(command, " "), result.status, result.err));
  }
  return std::move(result.out);
}

}  // namespace sampler::test
