// Records Redis, nginx and gunicorn under load for ten minutes, or as many as the argument says, and then kills the
// profiler a thousand times. Exits with 1 if a request failed, a thread stayed stopped, or the profiler's memory
// grew.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <optional>
#include <random>
#include <thread>

#include "attach/linux/kernel/unique_fd.h"
#include "tests/support/toolchain.h"

namespace sampler::test {
namespace {

using namespace std::chrono_literals;

constexpr int kills = 1000;

// With port 0 it binds to a free one; else it connects.
attach::UniqueFd open_socket(std::uint16_t& port) {
  attach::UniqueFd fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience = {10, 0};
  ::setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool ok = port != 0 ? ::connect(fd.get(), generic, size) == 0
                            : ::bind(fd.get(), generic, size) == 0 && ::getsockname(fd.get(), generic, &size) == 0;
  port = ntohs(address.sin_port);
  return ok ? std::move(fd) : attach::UniqueFd();
}

// Sends requests one after another, on a new connection now and then, and checks each reply.
class Client {
 public:
  Client(std::uint16_t port, std::string request, std::string reply_end, int per_connection = 500)
      : port_(port), request_(std::move(request)), reply_end_(std::move(reply_end)) {
    wait_until("the server listens", [&] { return static_cast<bool>(open_socket(port_)); });
    thread_ = std::jthread([this, per_connection](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const attach::UniqueFd connection = open_socket(port_);
        for (int left = per_connection; left > 0; --left) ++(ask(connection.get()) ? answered : failed);
      }
    });
  }

  std::atomic<long> answered = 0;
  std::atomic<long> failed = 0;

 private:
  bool ask(int connection) const {
    if (::send(connection, request_.data(), request_.size(), MSG_NOSIGNAL) != std::ssize(request_)) return false;
    std::array<char, 4096> part{};
    for (std::string reply; !reply.ends_with(reply_end_);) {
      const ssize_t size = ::recv(connection, part.data(), part.size(), 0);
      if (size <= 0) return false;
      reply.append(part.data(), static_cast<std::size_t>(size));
    }
    return true;
  }

  std::uint16_t port_;
  std::string request_;
  std::string reply_end_;
  std::jthread thread_;
};

// Of a process and its helpers, with shared pages counted once.
double megabytes_of(const Child& process) {
  double total = 0;
  for (const std::string& id : Words{process.pid()} + process.children()) {
    const std::string sums = read_file("/proc/" + id + "/smaps_rollup");
    // A helper may have just ended.
    if (!sums.empty()) total += std::stod(sums.substr(sums.find("\nPss:") + 5)) / 1024;
  }
  return total;
}

bool any_thread_is_stopped(const Words& ids) {
  for (const std::string& id : ids) {
    for (const auto& thread : std::filesystem::directory_iterator("/proc/" + id + "/task")) {
      if (read_file(thread.path() / "status").find("stop") != std::string::npos) return true;
    }
  }
  return false;
}

bool record_for(int minutes, const std::vector<Words>& targets, const Scratch& folder) {
  std::list<Child> profilers;
  for (const Words& target : targets) {
    profilers.emplace_back(
        Words{sampler_program(), "attach", "--every", "10s", "--keep", "1MB", "-o", folder / target.front()} +
        target);
  }
  std::vector<double> first;
  bool is_flat = true;
  for (int minute = 1; minute <= minutes; ++minute) {
    std::this_thread::sleep_for(1min);
    fmt::print("minute {:>2}:", minute);
    std::size_t index = 0;
    for (const Child& profiler : profilers) {
      const double megabytes = megabytes_of(profiler);
      if (minute == 1) first.push_back(megabytes);
      if (minute == minutes) is_flat = is_flat && megabytes <= 1.1 * first[index];
      fmt::print("  {:.1f} MB ({:+.1f}%)", megabytes, 100 * (megabytes / first[index] - 1));
      ++index;
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
  for (Child& profiler : profilers) {
    profiler.signal(SIGINT);
    const Result result = profiler.wait();
    fmt::print("{}\n", result.err.substr(
                           result.err.rfind("Samples") == std::string::npos ? 0 : result.err.rfind("Samples")));
    is_flat = is_flat && result.status == 0;
  }
  return is_flat;
}

// Returns how many kills left a thread stopped.
int kill_at_random(const std::vector<Words>& targets, const Words& ids) {
  std::mt19937 random(1);
  int stuck = 0;
  for (int round = 0; round < kills; ++round) {
    {
      const Child profiler({sampler_program(), "attach", targets[round % 2].front(), "--children", "--engine",
                            round % 8 < 6 ? "ptrace" : "auto", "--mode", round % 4 < 2 ? "cpu" : "wall", "--rate",
                            "200us", "--max-overhead", "50%"});
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
    }
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (any_thread_is_stopped(ids) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
    stuck += any_thread_is_stopped(ids) ? 1 : 0;
  }
  return stuck;
}

int soak(int minutes) {
  require_program("redis-server", "redis-server");
  require_file("/usr/sbin/nginx", "nginx-light");
  require_program("gunicorn", "gunicorn");
  const Scratch folder;
  std::uint16_t redis_port = 0;
  std::uint16_t nginx_port = 0;
  std::uint16_t gunicorn_port = 0;
  std::ignore = std::tuple(open_socket(redis_port), open_socket(nginx_port), open_socket(gunicorn_port));
  write_text(folder / "nginx.conf",
             fmt::format("daemon off; worker_processes 2; pid {0}/pid; events {{}} http {{ access_log off; "
                         "client_body_temp_path {0}; "
                         "proxy_temp_path {0}; fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0}; "
                         "server {{ listen 127.0.0.1:{1}; return 200 'served'; }} }}",
                         folder / "nginx", nginx_port));
  std::filesystem::create_directory(folder / "nginx");
  const Child redis({"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(redis_port), "--save", ""});
  Child nginx({"/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"});
  write_text(folder / "shop.py",
             "import json\n"
             "def app(environment, start):\n"
             "    json.dumps([{'item': item} for item in range(3000)])\n"
             "    start('200 OK', [('Content-Length', '6')])\n"
             "    return [b'served']\n");
  Child gunicorn({"gunicorn", "--bind", fmt::format("127.0.0.1:{}", gunicorn_port), "--workers", "2",
                  "--max-requests", "20", "--chdir", folder.path(), "shop:app"});

  bool passed = false;
  {
    const Client redis_client(redis_port, "SET key stored\r\nGET key\r\n", "+OK\r\n$6\r\nstored\r\n");
    const Client nginx_client(nginx_port, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "\r\n\r\nserved");
    const std::vector<Words> targets = {{redis.pid()}, {nginx.pid(), "--children", "--engine", "ptrace"}};
    std::optional<Client> gunicorn_client(std::in_place, gunicorn_port, "GET / HTTP/1.0\r\n\r\n", "\r\n\r\nserved",
                                          1);
    fmt::print(
        "The profiler's memory, on Redis (default engine), on nginx and its workers (ptrace), and on gunicorn, "
        "which "
        "replaces its workers (default engine):\n");
    const bool is_flat = record_for(minutes, {targets[0], targets[1], {gunicorn.pid(), "--children"}}, folder);
    const long gunicorn_failed = gunicorn_client->failed;
    const auto workers = std::ranges::count_if(split(gunicorn.err(), '\n'), [](const std::string& line) {
      return line.find("Booting worker") != std::string::npos;
    });
    fmt::print("gunicorn: {} answered, {} failed, {:.1f} new workers a second\n", gunicorn_client->answered.load(),
               gunicorn_failed, static_cast<double>(workers) / (60 * minutes));
    gunicorn_client.reset();
    const int stuck = kill_at_random(targets, Words{redis.pid(), nginx.pid()} + nginx.children());
    fmt::print(
        "memory {}\n{} of {} kills left a thread stopped\nRedis: {} answered, {} failed\nnginx: {} answered, {} "
        "failed\n",
        is_flat ? "stayed within 10%" : "GREW", stuck, kills, redis_client.answered.load(),
        redis_client.failed.load(), nginx_client.answered.load(), nginx_client.failed.load());
    passed = is_flat && stuck == 0 && redis_client.failed + nginx_client.failed + gunicorn_failed == 0;
  }
  // Their workers would outlive a KILL.
  for (Child* server : {&nginx, &gunicorn}) {
    server->signal(SIGTERM);
    server->wait();
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace sampler::test

int main(int count, char** arguments) try {
  return sampler::test::soak(count > 1 ? std::stoi(arguments[1]) : 10);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
