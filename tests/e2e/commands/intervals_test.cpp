#include <nlohmann/json.hpp>

#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

Words profiles_in(const Scratch& folder) {
  Words names = folder.names();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("sampler-"); });
  return names;
}

TEST_CASE("each interval has its own time and its sleepers") {
  const Target target({build_target("workloads.c"), "sleepers", "3"});
  const Scratch folder;
  output_of({sampler_program(), "attach", target.pid(), "-d", "2", "--every", "0.5s", "--mode", "wall", "-o",
             folder.path(), "--stats", folder / "stats.json"});
  const Words names = profiles_in(folder);
  REQUIRE(names.size() >= 3);
  double seconds = 0;
  std::uint64_t samples = 0;
  for (const std::string& name : names) {
    const output::Profile profile = output::read_pprof(read_file(folder / name));
    const output::Statistics& statistics = profile.statistics.value();
    CHECK_NEAR(Stacks(output::write_folded(profile, {})).weight(";sleeper;sleep;") / 3000, statistics.duration_s,
               0.1);
    seconds += statistics.duration_s;
    samples += statistics.samples;
  }
  CHECK_NEAR(seconds, 2, 0.001);
  CHECK(nlohmann::json::parse(read_file(folder / "stats.json")).at("samples") == samples);
}

TEST_CASE("a ring keeps its newest profiles within its size and touches nothing else") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  write_text(folder / "notes.txt", std::string(10000, 'n'));
  const Result result =
      sampler({"attach", target.pid(), "-d", "2", "--every", "100ms", "--keep", "5kB", "-o", folder.path()});
  REQUIRE(result.status == 0);
  const Words names = profiles_in(folder);
  std::uintmax_t size = 0;
  for (const std::string& name : names) size += fs::file_size(folder / name);
  CHECK(names.size() >= 2);
  CHECK(size <= 5000);
  CHECK(result.err.find(names.front()) > result.err.find(".pb.gz"));
  CHECK_HAS(result.err, "Wrote     " + folder / names.back());
  CHECK(fs::exists(folder / "notes.txt"));
}

TEST_CASE("a ring removes nothing until the new profile is written") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const std::string old = "sampler-1-20200101T000000.000Z.pb.gz";
  write_text(folder / old, std::string(2000, 'o'));
  // A file may hold the one byte that tries the folder, and no profile.
  const Result result = run({"sh", "-c", R"(prlimit --fsize=1 "$@" 2>&1 | cat)", "sh", sampler_program(), "attach",
                             target.pid(), "-d", "0.3", "--every", "100ms", "--keep", "1kB", "-o", folder.path()});
  CHECK_HAS(result.out, "File too large");
  CHECK(profiles_in(folder) == Words{old});
}

TEST_CASE("a ring keeps the profile that it has just written and copies that were put aside") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const std::string copy = "sampler-1-20200101T000000.000Z.pb.gz.saved";
  for (const std::string& name : {copy, std::string("sampler-1-29990101T000000.000Z.pb.gz")})
    write_text(folder / name, std::string(2000, 'o'));
  output_of({sampler_program(), "attach", target.pid(), "-d", "0.1", "--every", "1h", "--keep", "1kB", "-o",
             folder.path()});
  const Words names = profiles_in(folder);
  REQUIRE(names.size() == 2);
  CHECK(names[0] == copy);
  CHECK(names[1].starts_with("sampler-" + target.pid()));
}

TEST_CASE("USR1 writes a profile now and the recording goes on") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const bool has_ring = GENERATE(false, true);
  Child profiler(Words{sampler_program(), "attach", target.pid()} +
                     (has_ring ? Words{"--every", "1h"} : Words{"-o", "sampler-now.pb.gz"}),
                 {folder.path()});
  wait_until("it records", [&] { return profiler.states().size() >= 3; });
  const auto sampled_in = [&](const std::string& name) {
    return output::read_pprof(read_file(folder / name)).statistics->sampled_s;
  };
  target.wait_for_work(0.5);
  profiler.signal(SIGUSR1);
  wait_until("it has written", [&] { return !profiles_in(folder).empty(); });
  const double first = sampled_in(profiles_in(folder).front());
  CHECK(first > 0.3);

  target.wait_for_work(0.3);
  profiler.signal(SIGINT);
  CHECK(profiler.wait().status == 0);
  CHECK(profiles_in(folder).size() == (has_ring ? 2 : 1));
  CHECK(sampled_in(profiles_in(folder).back()) > (has_ring ? 0 : first) + 0.2);
}

TEST_CASE("an interval that cannot be written is kept for the next") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  Child profiler({sampler_program(), "attach", target.pid(), "--every", "200ms", "-o", folder / "ring", "--stats",
                  folder / "stats.json"});
  wait_until("it records", [&] { return profiler.states().size() >= 3; });
  fs::rename(folder / "ring", folder / "away");
  wait_until("a write has failed", [&] { return profiler.err().find("kept for the next") != std::string::npos; });
  fs::rename(folder / "away", folder / "ring");
  profiler.signal(SIGINT);
  CHECK(profiler.wait().status == 0);
  std::uint64_t samples = 0;
  for (const auto& file : fs::directory_iterator(folder / "ring"))
    samples += output::read_pprof(read_file(file.path())).statistics->samples;
  CHECK(samples > 0);
  CHECK(nlohmann::json::parse(read_file(folder / "stats.json")).at("samples") == samples);
}

}  // namespace
}  // namespace sampler::test
