#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

TEST_CASE("each of Mono's domains has its names and its share", "[auto]") {
  const Recording recording = record_main_thread(Target(managed_target("mono", "domains")), 2000);
  INFO(recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, "Main;.*;Shop.Transient.Visit;Shop.Split.Spin$") > 0.97);
  auto domains = shares_by(recording, "appdomain");
  CHECK_NEAR(domains["north"], 0.67, 0.08);
  CHECK_NEAR(domains["south"], 0.33, 0.08);
}

TEST_CASE("Mono's domains may come and go", "[auto]") {
  Target target(managed_target("mono", "unload"));
  const Recording recording = record_main_thread(target, 1500);
  const Stacks& stacks = recording.stacks;
  INFO(stacks.digest());
  CHECK(share_of_seen(stacks, under_main) > 0.95);
  CHECK(stacks.share("Shop.Transient.Visit;Shop.Split.Spin$") > 0.3);
  CHECK(stacks.weight(";Shop.Split.Spin$") ==
        stacks.weight(";(Shop.Transient.Visit|\\[anonymous code\\]);Shop.Split.Spin$"));
  target.finish();
}

TEST_CASE("a program that Mono compiled ahead of time is named", "[auto]") {
  const Scratch folder;
  std::filesystem::copy(std::filesystem::path(build_managed("mono")).parent_path(), folder.path());
  output_of({"mono", "--aot", folder / "shop.exe"});
  const Recording recording =
      record_main_thread(Target(run_managed("mono", folder / "shop.exe") + Words{"leaves"}), 1000);
  INFO(recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, under_main) >= 0.99);
  CHECK(recording.stacks.share("Shop.Code.Leaves;Shop.Code.CallTwist") > 0.05);
  CHECK(shares_by(recording, "tier")["precompiled"] > 0.5);
  CHECK_HAS(recording.result.err, "[precompiled]");
}

// A copy of Mono whose getter for a method's name gives its place in a form that is not known, or a wrong one.
std::string altered_mono(const Scratch& folder, const std::string& getter, std::uint8_t offset) {
  const std::string own = std::filesystem::canonical(split(output_of({"sh", "-c", "command -v mono"}), '\n').at(0));
  const std::string listing = output_of({"objdump", "-dF", "--disassemble=" + getter, own});
  const std::size_t start = std::stoull(listing.substr(listing.find("File Offset: ") + 13), nullptr, 16);
  std::string program = read_file(own);
  const std::size_t load = program.find("\x8b\x47", start);
  REQUIRE(load < start + 8);
  program[load + 2] = static_cast<char>(offset);
  write_text(folder / "mono", program);
  std::filesystem::permissions(folder / "mono", std::filesystem::perms::owner_all);
  return folder / "mono";
}

TEST_CASE("a build of Mono with another layout gives a message and no wrong name") {
  const std::string assembly = build_managed("mono");
  const Scratch folder;
  // Mono itself does not need this getter to run the program.
  const std::string program = altered_mono(folder, "mono_jit_info_get_code_size", 0x20);
  const Recording recording = record_main_thread(Target({program, assembly, "split"}), 300);
  CHECK_HAS(recording.result.err, "is a build of Mono whose tables are not known");
  CHECK(recording.stacks.share("\\[anonymous code\\]$") > 0.9);
  CHECK(recording.stacks.weight("Shop") == 0);
}

}  // namespace
}  // namespace sampler::test
