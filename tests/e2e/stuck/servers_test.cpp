#include "tests/e2e/stuck/dumps.h"
#include "tests/support/languages.h"

namespace sampler::test {
namespace {

struct Incident : Target {
  explicit Incident(const Words& arguments)
      : Target(Words{"unshare", "--pid", "--fork", "--mount-proc", "--kill-child", program_of("python-3.11"),
                     source_path("targets/stuck/incidents.py")} +
               arguments) {}

  std::string culprit() const { return split(out(), '\n').at(1); }

  std::string screen_with(const std::string& finding) const {
    std::string screen;
    wait_until("a dump has that finding", [&] {
      screen = first_screen(dump_text(*this, {"--children"}));
      return screen.starts_with(finding);
    });
    return screen;
  }
};

TEST_CASE("a gunicorn worker that waits on a silent peer is on the first screen") {
  require_root();
  require_program("gunicorn", "gunicorn");
  const Incident incident({"gunicorn"});
  const Words lines = split(incident.screen_with("Silent peer: "), '\n');
  CHECK_HAS(lines.at(0), " -> 127.0.0.1:" + incident.culprit());
  CHECK_HAS(lines.at(1), "in fetch_prices (shop.py:4) < application (shop.py:8)");

  const Scratch folder;
  output_of({sampler_program(), "attach", incident.pid(), "--children", "--mode", "wall", "-d", "0.5", "-o",
             folder / "wall.pb.gz"});
  const Json report = Json::parse(
      output_of({sampler_program(), "report", "--waits", "--no-idle", "--json", folder / "wall.pb.gz"}));
  CHECK(report.at("rows").at(0).at("function") == "fetch_prices");
  CHECK_HAS(report.at("rows").at(0).at("waits_on").get<std::string>(), " -> 127.0.0.1:" + incident.culprit());
}

TEST_CASE("PostgreSQL behind a row lock is on the first screen") {
  require_root();
  const Incident incident({"postgres", postgres_folder()});
  const std::string screen = incident.screen_with("Lock: ");
  CHECK_HAS(screen, "Lock: 3 processes wait for a lock");
  CHECK_HAS(screen, "heap_update");

  const Json dump = dump_json(incident, {"--children"});
  const auto holder = std::ranges::find(dump.at("threads"), "idle in transaction",
                                        [](const Json& thread) { return thread.at("status").get<std::string>(); });
  REQUIRE(holder != dump.at("threads").end());
  const std::string id = holder->at("pid").dump();
  CHECK_HAS(read_file("/proc/" + id + "/status"), "NSpid:\t" + id + "\t" + incident.culprit() + "\n");
  CHECK_HAS(screen,
            "an open transaction may hold it: process " + id + " \"postgres: shop postgres [local] idle in");
}

}  // namespace
}  // namespace sampler::test
