// The throughput that a saturated ASP.NET Core service loses to a recording, beside nginx.
#include <fmt/core.h>

#include <cmath>
#include <memory>
#include <thread>

#include "tests/bench/bench.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

constexpr int web_rounds = 5;
constexpr int web_seconds = 3;

const Words on_server_core = {"taskset", "-c", "0"};
const Words on_other_core = {"taskset", "-c", "1"};

struct Server {
  Scratch folder;
  std::unique_ptr<Child> process;
  Words request;
};

// The speed of a shared machine swings by more than what is measured. So two equal servers share a core, and one of
// them is recorded.
struct Twins {
  std::string name;
  Words events;  // a recording for each
  std::array<Server, 2> servers;
};

// The CPU time of a request in the first, over that in the second.
double ratio_of_costs(const Twins& twins, int seconds) {
  std::array<std::unique_ptr<Child>, 2> loads;
  std::array<double, 2> costs{};
  for (std::size_t index = 0; index < 2; ++index) {
    const Server& server = twins.servers[index];
    costs[index] = -server.process->cpu_seconds();
    loads[index] = std::make_unique<Child>(
        on_other_core + Words{"wrk", "-t1", "-c16", fmt::format("-d{}", seconds)} + server.request);
  }
  for (std::size_t index = 0; index < 2; ++index) {
    const std::string report = loads[index]->wait().out;
    const std::size_t end = report.find(" requests in");
    if (end == std::string::npos || report.find("Non-2xx") != std::string::npos) throw std::runtime_error(report);
    costs[index] += twins.servers[index].process->cpu_seconds();
    costs[index] /= std::stod(report.substr(report.rfind('\n', end)));
  }
  return costs[0] / costs[1];
}

// In percent. Each is recorded in turn, so that a difference between them cancels.
double loss_of_throughput(const Twins& twins, const std::string& events) {
  std::array<double, 2> ratios{};
  for (std::size_t index = 0; index < 2; ++index) {
    const Scratch folder;
    Child recorder(on_other_core + Words{sampler_program(), "attach", twins.servers[index].process->pid(),
                                         "--events", events, "-o", folder / "out.pb.gz"});
    // `bench managed` has the start of a recording.
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
    ratios[index] = ratio_of_costs(twins, web_seconds);
    recorder.signal(SIGINT);
    if (const Result result = recorder.wait(); result.status != 0) throw std::runtime_error(result.err);
  }
  return 100 * (1 - std::sqrt(ratios[1] / ratios[0]));
}

// It compresses each answer, so that a request takes about as long as one of the service.
void start_nginx(Server& server, int port, const std::string& settings) {
  const Scratch& folder = server.folder;
  write_text(folder / "page", read_file(source_path("targets/managed/Inlined.cs")));
  write_text(
      folder / "nginx.conf",
      fmt::format("daemon off; master_process off; pid {0}/pid; error_log {0}/log; thread_pool default threads=4; "
                  "events {{}} http {{ access_log off; gzip on; keepalive_requests 1000000; "
                  "default_type text/html; {2} server {{ listen 127.0.0.1:{1}; root {0}; }} }}",
                  folder.path().string(), port, settings));
  server.process =
      std::make_unique<Child>(on_server_core + Words{"nginx", "-e", folder / "log", "-c", folder / "nginx.conf"});
  wait_until("nginx listens", [&] { return std::filesystem::exists(folder / "pid"); });
  server.request = {"-H", "Accept-Encoding: gzip", fmt::format("http://127.0.0.1:{}/page", port)};
}

// On one core the JIT would wait ten times as long before it optimises.
void start_service(Server& server, const std::string& version) {
  server.process =
      std::make_unique<Target>(on_server_core + Words{"env", "DOTNET_TC_DelaySingleProcMultiplier=1"} +
                               web_target(version, "serve", server.folder) + Words{server.folder / "address"});
  server.request = {read_file(server.folder / "address")};
}

// Also "switches": how often a thread gets the core, for each second of CPU time.
Series measure_losses(const Twins& twins, int seconds_to_warm_up) {
  ratio_of_costs(twins, seconds_to_warm_up);
  Series series;
  const Child& first = *twins.servers[0].process;
  for (int round = 1; round <= web_rounds; ++round) {
    fmt::print(stderr, "{}: round {} of {}\n", twins.name, round, web_rounds);
    const long switches = first.timeslices();
    const double cpu = first.cpu_seconds();
    for (const std::string& events : twins.events) series[events].push_back(loss_of_throughput(twins, events));
    series["switches"].push_back(static_cast<double>(first.timeslices() - switches) / (first.cpu_seconds() - cpu));
  }
  fmt::print("| {} | {:.0f} | {} | {} |\n", twins.name, median(series["switches"]), spread_text(series["gc"], 1),
             series.contains("alloc") ? spread_text(series["alloc"], 1) : "");
  return series;
}

}  // namespace

bool bench_web() {
  require_program("wrk", "wrk");
  require_program("nginx", "nginx-light");
  fmt::print(
      "| median (range) | switches a second | loses at the defaults, % | with `--events alloc`, % "
      "|\n|---|---|---|---|\n");
  std::vector<Series> native;
  int port = 18467;
  for (const auto& [name, settings] :
       {std::pair("nginx", ""), std::pair("nginx with a pool of threads", "aio threads;")}) {
    Twins twins = {name, {"gc"}};
    for (Server& server : twins.servers) start_nginx(server, port++, settings);
    native.push_back(measure_losses(twins, 1));
  }
  std::map<std::string, Series> losses;
  for (const std::string version : {"8", "10"}) {
    Twins twins = {"ASP.NET Core " + version, {"gc", "alloc"}};
    for (Server& server : twins.servers) start_service(server, version);
    losses[twins.name] = measure_losses(twins, 20);
  }
  // A perf event costs something at each switch. The service switches more than one nginx and less than the other.
  const auto native_loss_at = [&](double switches) {
    const double few = median(native[0]["switches"]);
    return std::lerp(median(native[0]["gc"]), median(native[1]["gc"]),
                     (switches - few) / (median(native[1]["switches"]) - few));
  };
  bool all_met = true;
  for (auto& [name, series] : losses) {
    const double peer = native_loss_at(median(series["switches"]));
    fmt::print("{}: nginx would lose {:.1f}% with as many switches\n", name, peer);
    all_met &= judge(name + ": loss beyond that, in points", median(series["gc"]) - peer, -100, 2);
    all_met &= judge(name + ": the same with allocations", median(series["alloc"]) - peer, -100, 10);
  }
  return all_met;
}

}  // namespace sampler::test
