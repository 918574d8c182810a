#include "cli/export/destinations.h"

#include "cli/export/rotating_folder.h"
#include "output/formats/pprof.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::cli {
namespace {

// Its folded text would be past the limit.
output::Profile too_long_to_fold() {
  output::Profile profile;
  profile.functions = {{std::string(1U << 20, 'n')}};
  profile.locations = {{std::nullopt, 0, {{0}}}};
  profile.label_sets.resize(1);
  profile.stacks = {{std::vector<output::Index>(3000), 0, 1, 1}};
  return profile;
}

TEST_CASE("a profile is kept once and its place is told when its folded file fails") {
  const test::Scratch folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  OutputOptions options;
  if (GENERATE(false, true)) options.paths = {"named.folded"};
  const Destinations::Saved saved = Destinations(options).save(too_long_to_fold(), 7);
  std::filesystem::current_path(before);
  CHECK_HAS(saved.failure.value().remedy(), "sampler-7.pb.gz");
  CHECK(folder.names() == test::Words{"sampler-7.pb.gz"});
  CHECK(output::read_pprof(test::read_file(folder / "sampler-7.pb.gz")) == too_long_to_fold());
}

TEST_CASE("the files of a set of processes are named for that and count for --keep") {
  const test::Scratch folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const Destinations::Saved saved = Destinations({}).save({}, 0);
  std::filesystem::current_path(before);
  CHECK(saved.files == test::Words{"sampler-processes.pb.gz", "sampler-processes.folded"});

  const OutputOptions options = {.paths = {folder.path()}, .keep_bytes = 1};
  FileHook none(options, {});
  RotatingFolder ring(options, none);
  ring.add({}, 0);
  ring.add({}, 0);
  CHECK(folder.names() == test::Words{"sampler-processes-19700101T000000.001Z.pb.gz", "sampler-processes.folded",
                                      "sampler-processes.pb.gz"});
}

TEST_CASE("a format that runs out of memory fails as a file does") {
  const output::Format greedy = {"html", {}, [](const output::Profile&, const output::TextOptions&) -> std::string {
                                   throw std::bad_alloc();
                                 }};
  CHECK_THROWS_AS(render(greedy, {}, {}), output::Error);
}

}  // namespace
}  // namespace sampler::cli
