// The throughput that a saturated ASP.NET Core service loses to a recording, beside nginx.
#include <fmt/core.h>

#include <memory>

#include "tests/bench/bench.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

constexpr int web_rounds = 7;
const std::string web_seconds = "5";

// The server has one core to itself.
const Words on_server_core = {"taskset", "-c", "0"};
const Words on_other_core = {"taskset", "-c", "1"};

struct Server {
  std::string name;
  std::unique_ptr<Child> process;
  Words request;
  Words events;  // one recording for each
};

double requests_per_second(const Server& server, const std::string& seconds) {
  const std::string report =
      output_of(on_other_core + Words{"wrk", "-t1", "-c16", "-d" + seconds} + server.request);
  if (report.find("Non-2xx") != std::string::npos) throw std::runtime_error(report);
  return std::stod(report.substr(report.find("Requests/sec:") + 13));
}

// The start of the recording, when .NET lists its methods, is part of it.
double requests_while_sampled(const Server& server, const std::string& events) {
  const Scratch folder;
  Child recorder(on_other_core + Words{sampler_program(), "attach", server.process->pid(), "--events", events, "-d",
                                       web_seconds, "-o", folder / "out.pb.gz"});
  const double rate = requests_per_second(server, web_seconds);
  if (const Result result = recorder.wait(); result.status != 0) throw std::runtime_error(result.err);
  return rate;
}

// It compresses each answer, so that it is the slower side.
Server start_nginx(const Scratch& folder) {
  require_program("nginx", "nginx-light");
  write_text(folder / "page", read_file(source_path("targets/managed/Events.cs")));
  const std::string port = "18467";
  write_text(folder / "nginx.conf",
             fmt::format("daemon off; master_process off; pid {0}/pid; error_log {0}/log; events {{}} http {{ "
                         "access_log off; gzip on; keepalive_requests 1000000; default_type text/html; "
                         "server {{ listen 127.0.0.1:{1}; root {0}; }} }}",
                         folder.path().string(), port));
  auto process =
      std::make_unique<Child>(on_server_core + Words{"nginx", "-e", folder / "log", "-c", folder / "nginx.conf"});
  wait_until("nginx listens", [&] { return std::filesystem::exists(folder / "pid"); });
  return {
      "nginx", std::move(process), {"-H", "Accept-Encoding: gzip", "http://127.0.0.1:" + port + "/page"}, {"gc"}};
}

}  // namespace

bool bench_web() {
  require_program("wrk", "wrk");
  const std::array<Scratch, 3> folders;
  std::vector<Server> servers;
  servers.push_back(start_nginx(folders[0]));
  for (const std::string version : {"8", "10"}) {
    const Scratch& folder = folders.at(servers.size());
    auto process =
        std::make_unique<Target>(on_server_core + web_target(version, "serve", folder) + Words{folder / "address"});
    servers.push_back(
        {"ASP.NET Core " + version, std::move(process), {read_file(folder / "address")}, {"gc", "gc,alloc"}});
    // Until the JIT has optimised it.
    requests_per_second(servers.back(), "25");
  }
  std::map<std::string, Series> losses;
  for (int round = 1; round <= web_rounds; ++round) {
    fmt::print(stderr, "round {} of {}\n", round, web_rounds);
    for (const Server& server : servers) {
      const double alone = requests_per_second(server, web_seconds);
      losses[server.name]["alone"].push_back(alone);
      for (const std::string& events : server.events)
        losses[server.name][events].push_back(100 * (1 - requests_while_sampled(server, events) / alone));
    }
  }
  fmt::print(
      "| median (range) | requests a second, alone | loses at the defaults, % | with `--events gc,alloc`, % "
      "|\n|---|---|---|---|\n");
  for (auto& [name, series] : losses) {
    fmt::print("| {} | {} | {} | {} |\n", name, spread_text(series["alone"], 0), spread_text(series["gc"], 1),
               series.contains("gc,alloc") ? spread_text(series["gc,alloc"], 1) : "");
  }
  bool all_met = true;
  const double native = median(losses["nginx"]["gc"]);
  for (auto& [name, series] : losses) {
    if (name == "nginx") continue;
    all_met &= judge(name + ": loss beyond nginx's, in percent", median(series["gc"]) - native, -100, 2);
    all_met &= judge(name + ": the same with allocations", median(series["gc,alloc"]) - native, -100, 10);
  }
  return all_met;
}

}  // namespace sampler::test
