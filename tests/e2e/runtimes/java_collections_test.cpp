// Java's collections, beside what the VM's own beans count.
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

struct Counted {
  std::array<std::uint64_t, 3> collections{};
  double paused_s = 0;
};

// From what Collect.java prints. A concurrent collector has one bean for its cycles and may have one for its
// pauses.
Counted counted_by_beans(const std::string& printed) {
  Counted counted;
  for (const std::string& line : split(printed, '\n')) {
    const Words parts = split(line, ',');
    if (parts.size() != 3) continue;
    const auto is = [&](const Words& names) {
      return std::ranges::any_of(names,
                                 [&](const std::string& name) { return parts[0].find(name) != std::string::npos; });
    };
    const bool is_cycles = is({"Cycles"}) || parts[0] == "ZGC";
    if (!is_cycles) counted.paused_s += std::stod(parts[2]) / 1000;
    if (is({"Pauses", "G1 Concurrent"})) continue;
    const std::size_t generation = is({"Copy", "Scavenge", "ParNew", "Young", "Minor"}) ? 0 : is_cycles ? 1 : 2;
    counted.collections.at(generation) += std::stoull(parts[1]);
  }
  return counted;
}

TEST_CASE("each collector of each Java has the counts and pauses of its beans") {
  const std::string runtime = every_one_of({"java"});
  const std::string flags = GENERATE_REF(from_range(collectors_of(runtime)));
  const Scratch folder;
  const Target target(java_target(runtime, "Collect", split(flags + " -Xms96m -Xmx96m", ' ')) +
                      Words{folder / "request"});
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  write_text(folder / "request", "");
  wait_until("it has counted", [&] { return target.out().ends_with("done\n"); });
  recorder.process().signal(SIGINT);
  const Recording recording = recorder.finish();
  INFO(runtime << " " << flags << "\n" << target.out() << recording.result.err);
  const Counted truth = counted_by_beans(target.out());
  const auto& ours = recording.statistics.gc_collections;
  CHECK(ours[0] == truth.collections[0]);
  if (flags.find("UseZGC") != std::string::npos || flags.find("Shenandoah") != std::string::npos) {
    // Such a collector may begin a cycle on its own at any time.
    CHECK(ours[1] > 0);
    CHECK_NEAR(static_cast<double>(ours[1]), static_cast<double>(truth.collections[1]), 1.5);
    CHECK(recording.statistics.gc_pause_s > 0);
  } else {
    // JDK 8 counts a full collection of CMS as half a cycle.
    if (runtime != "java-8" || flags.find("ConcMark") == std::string::npos) CHECK(ours[2] == truth.collections[2]);
    CHECK_NEAR(recording.statistics.gc_pause_s, truth.paused_s, 0.01 + 0.2 * truth.paused_s);
    CHECK(recording.statistics.gc_longest_pause_s > 0);
    CHECK_HAS(recording.result.err, " young, ");
  }
}

TEST_CASE("Java's stacks are whole while each collector works", "[auto][long]") {
  const std::string runtime = each_java();
  const std::string flags = GENERATE_REF(from_range(collectors_of(runtime)));
  CAPTURE(flags);
  CHECK(record_shop(runtime, "churn", 2000, split(flags, ' ')).stacks.share("[vV]ictim") > 0.02);
}

TEST_CASE("the threads of Java that a pause holds up have its label") {
  const Scratch folder;
  const Target target(java_target(each_java(), "Pause", {"-XX:+UseSerialGC"}) + Words{folder / "request"});
  Recorder recorder("attach", {"--mode", "wall", "--thread", "^main$", target.pid()});
  recorder.wait_until_recording();
  write_text(folder / "request", "");
  wait_until("it has collected",
             [&] { return split(target.out(), '\n').size() > 1 && target.out().ends_with('\n'); });
  target.wait_for_work(0.05);
  recorder.process().signal(SIGINT);
  const Recording recording = recorder.finish();
  const Words times = split(split(target.out(), '\n').at(1), ' ');
  const double paused_s = std::stod(times.at(1)) - std::stod(times.at(0));
  INFO(target.out() << recording.result.err);
  CHECK_NEAR(recording.statistics.gc_longest_pause_s / paused_s, 1, 0.2);
  CHECK_NEAR(shares_by(recording, "gc")["gen2"] * recording.statistics.sampled_s / paused_s, 1, 0.2);
}

TEST_CASE("a Java without counters, or with --events none, has no line on collections") {
  CHECK_HAS(record_samples(Target(shop_target("java-17", "churn")), 100).result.err, "\nGC ");
  for (const Recording& recording :
       {record_samples(Target(shop_target("java-17", "churn", {"-XX:-UsePerfData"})), 100),
        record_samples(Target(shop_target("java-17", "churn")), 100, {"--events", "none"})})
    CHECK(recording.result.err.find("\nGC ") == std::string::npos);
}

}  // namespace
}  // namespace sampler::test
