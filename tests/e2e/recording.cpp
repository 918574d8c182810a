#include "tests/e2e/recording.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <random>
#include <thread>

#include "output/formats/pprof.h"
#include "tests/support/catch.h"

namespace sampler::test {

Stacks::Stacks(const std::string& folded) {
  for (const std::string& line : split(folded, '\n')) {
    const std::size_t space = line.rfind(' ');
    add(line.substr(0, space), static_cast<double>(std::stoull(line.substr(space))));
  }
  if (!folded.empty() && !folded.ends_with('\n')) throw std::runtime_error("the last line is cut short");
}

double Stacks::total() const { return weight(""); }

double Stacks::weight(const std::string& pattern) const {
  const RE2 regex(pattern);
  if (!regex.ok()) throw std::runtime_error("bad pattern " + pattern);
  double sum = 0;
  for (const auto& [stack, weight] : weights_) sum += RE2::PartialMatch(stack, regex) ? weight : 0;
  return sum;
}

std::map<std::string, double> Stacks::leaf_shares() const {
  std::map<std::string, double> shares;
  const double all = total();
  for (const auto& [stack, weight] : weights_) shares[stack.substr(stack.rfind(';') + 1)] += weight / all;
  return shares;
}

std::string Stacks::heaviest() const {
  const auto found = std::ranges::max_element(weights_, {}, [](const auto& entry) { return entry.second; });
  return found != weights_.end() ? found->first : "";
}

std::string Stacks::digest() const {
  std::multimap<double, std::string, std::greater<>> sorted;
  for (const auto& [stack, weight] : weights_) sorted.emplace(weight, stack.substr(0, 400));
  std::string text;
  int left = 12;
  for (auto entry = sorted.begin(); entry != sorted.end() && left-- > 0; ++entry)
    text += fmt::format("\n{} {}", entry->second, entry->first);
  return text;
}

std::string engine_under_test() {
  const char* chosen = std::getenv("SAMPLER_TEST_ENGINE");
  return chosen != nullptr ? chosen : "ptrace";
}

double Recording::complete_share() const {
  return static_cast<double>(statistics.complete_stacks) / static_cast<double>(statistics.samples);
}

Words Recording::warnings() const {
  Words lines = split(result.err, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find("warning") == std::string::npos || line.find("of the ticks were missed") != std::string::npos;
  });
  return lines;
}

Recorder::Recorder(const std::string& command, const Words& arguments)
    : process_(Words{sampler_program(), command, "--engine", engine_under_test(), "-o", "out.folded", "-o",
                     "out.pb.gz"} +
                   arguments,
               {folder_.path()}) {}

void Recorder::wait_until_recording() {
  wait_until("sampler records", [&] { return process_.has_thread_named("tracer") || process_.states() == "Z"; });
}

Recording Recorder::finish(int expected_status) {
  Recording recording = {process_.wait()};
  INFO(recording.result.err);
  REQUIRE(recording.result.status == expected_status);
  REQUIRE(folder_.names() == Words{"out.folded", "out.pb.gz"});
  recording.stacks = Stacks(read_file(folder_ / "out.folded"));
  recording.profile = output::read_pprof(read_file(folder_ / "out.pb.gz"));
  recording.statistics = recording.profile.statistics.value();
  return recording;
}

Recording record(const Child& target, const Words& flags) {
  return Recorder("attach", Words{target.pid()} + flags).finish();
}

Recording record_samples(const Child& target, std::uint64_t samples, const Words& flags) {
  for (double seconds = std::max(static_cast<double>(samples) / 800, 0.2);;) {
    Recording recording = record(target, Words{"-d", std::to_string(seconds)} + flags);
    if (recording.statistics.samples >= samples) return recording;
    INFO(recording.result.err);
    REQUIRE(seconds < 60);
    const double shortfall = static_cast<double>(samples) / static_cast<double>(recording.statistics.samples + 1);
    seconds = std::min(seconds * std::clamp(1.3 * shortfall, 2.0, 8.0), 60.0);
  }
}

Result sampler(const Words& arguments, const ChildOptions& options) {
  return run(Words{sampler_program()} + arguments, options);
}

Stacks record_with_perf(const Child& target, const std::string& seconds) {
  const Scratch folder;
  // A prime number of microseconds, which keeps out of step with the target.
  output_of({"perf", "record", "-q", "-N", "-e", "cpu-clock", "-c", "997000", "--call-graph", "dwarf", "-m", "16M",
             "-o", folder / "data", "-p", target.pid(), "--", "sleep", seconds});
  Stacks stacks;
  std::string stack;
  for (const std::string& line : split(
           output_of({"perf", "script", "--no-inline", "-F", "tid,ip,sym", "-i", folder / "data"}) + "\n0", '\n')) {
    const Words fields = split(line.substr(line.starts_with('\t') ? 1 : 0), ' ');
    if (!line.starts_with('\t')) {
      if (!stack.empty()) stacks.add(std::exchange(stack, {}), 1);
    } else if (fields.size() >= 2 && !fields[0].starts_with("ffff")) {
      stack = stack.empty() ? fields[1] : fmt::format("{};{}", fields[1], stack);
    }
  }
  return stacks;
}

Stacks without_inlined_calls(const output::Profile& profile) {
  Stacks stacks;
  for (const output::Stack& stack : profile.stacks) {
    std::string text;
    for (auto location = stack.locations.rbegin(); location != stack.locations.rend(); ++location) {
      const output::Function& function = profile.functions[profile.locations[*location].lines.back().function];
      if (function.kind != "managed") text += (text.empty() ? "" : ";") + function.name;
    }
    stacks.add(text, static_cast<double>(stack.weight));
  }
  return stacks;
}

void kill_profilers(const Child& target, int count, std::chrono::milliseconds latest, const Words& flags) {
  std::mt19937 random(8);
  for (int round = 0; round < count; ++round) {
    Child profiler(Words{sampler_program(), "attach", target.pid(), "--engine", round % 2 == 0 ? "ptrace" : "auto",
                         "-o", "out.folded"} +
                   flags);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (1000 * latest.count())));
    profiler.signal(SIGKILL);
    profiler.wait();
  }
  target.wait_for_work(0.1);
  CHECK(target.states().find_first_of("tT") == std::string::npos);
}

}  // namespace sampler::test
