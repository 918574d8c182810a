#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "attach/linux/perf/event_access.h"
#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {

// Root or an ordinary user, with a folder that holds the profiler and tests/targets/service.c. That has a name
// which no other process has.
class Account {
 public:
  explicit Account(bool is_root = true) {
    require_root();
    if (!attach::EventAccess::probe().sees_kernel()) skip("perf events", "run the tests where root may use them");
    if (!is_root) launcher = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"};
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
    std::filesystem::copy(sampler_program(), profiler);
    std::filesystem::copy(build_target("service.c"), service);
  }

  Words serve(const Words& arguments) const { return launcher + Words{service} + arguments; }

  Words recorder(const std::string& command, const Words& arguments) const {
    return launcher + Words{profiler, command, "-o", stored, "-o", folder / "out.folded"} + arguments;
  }

  Recording collect(Child& process) const {
    Recording recording = {process.wait()};
    INFO(recording.result.err);
    REQUIRE(recording.result.status == 0);
    recording.stacks = Stacks(read_file(folder / "out.folded"));
    recording.profile = output::read_pprof(read_file(stored));
    recording.statistics = recording.profile.statistics.value();
    return recording;
  }

  Recording record(const std::string& command, const Words& arguments) const {
    Child process(recorder(command, arguments));
    return collect(process);
  }

  // Of the last recording.
  nlohmann::json rows_by(const std::string& key) const {
    return nlohmann::json::parse(output_of({profiler, "report", stored, "--by", key, "--json", "--top", "100000"}))
        .at("rows");
  }

  double share_of(const std::string& key, const std::string& name) const {
    for (const nlohmann::json& row : rows_by(key)) {
      if (row.at("name") == name) return row.at("self");
    }
    return 0;
  }

  Scratch folder;
  Words launcher;
  std::string name = fmt::format("svc{}x", ::getpid());
  std::string profiler = folder / "sampler";
  std::string service = folder / name;
  std::string stored = folder / "all.pb.gz";
};

inline double unsampled_share(const Recording& recording) {
  return recording.statistics.unsampled_s / recording.statistics.sampled_s;
}

inline void wait_until_recording(const Child& profiler) {
  wait_until("sampler records", [&] { return profiler.has_thread_named("tracer") || profiler.states() == "Z"; });
}

}  // namespace sampler::test
