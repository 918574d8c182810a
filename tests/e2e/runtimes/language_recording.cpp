#include "tests/e2e/runtimes/language_recording.h"

#include "attach/linux/bpf/kernel_copier.h"

namespace sampler::test {

std::string calls(const Words& functions) {
  std::string pattern;
  for (const std::string& function : functions) pattern += ";([^;]*[.#:])?" + function;
  return pattern + "(;|$)";
}

void write_disguised(const std::string& path, const std::string& name, const std::string& copy,
                     std::size_t letters_after) {
  std::string contents = read_file(path);
  const std::string whole = name + '\0';
  REQUIRE(contents.find(whole) != std::string::npos);
  for (std::size_t at = 0; (at = contents.find(whole, at)) != std::string::npos; ++at)
    contents[at + name.size() - 1 - letters_after] = '9';
  write_text(copy, contents);
  std::filesystem::permissions(copy, std::filesystem::perms::owner_all);
}

void wait_for_last_compiler(const Child& target) {
  target.wait_for_work(1);
  wait_until("no call of Math.imul is left",
             [&] { return record_samples(target, 200).stacks.weight("Builtins_MathImul") == 0; });
}

Recording record_shop(const std::string& runtime, const std::string& mode, std::uint64_t samples,
                      const Words& runtime_flags) {
  Target target(shop_target(runtime, mode, runtime_flags));
  if (mode == "split" && runtime_flags.empty()) {
    if (runtime == "node-24") wait_for_last_compiler(target);
    // By then it has inlined all that it will.
    if (runtime.starts_with("java")) target.wait_for_work(3);
  }
  // The launcher runs Java's main method in a second thread.
  Recording recording = record_samples(
      target, samples, {"--thread", runtime.starts_with("java") ? "^java$" : "^" + target.pid() + "$"});
  target.finish();
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.99);
  CHECK(recording.result.err.find("cannot be counted") == std::string::npos);
  // Else the default engine would only repeat the tests of stops.
  if (engine_under_test() == "auto" && !runtime.starts_with("java") && !attach::KernelCopier::find_refusal())
    CHECK(recording.statistics.bpf_samples > 0);
  // What a full collection may have freed before its walk is marked; docs/runtimes.md has the share.
  const bool collects_new_code = mode == "churn" && (runtime.starts_with("java") || runtime.starts_with("node"));
  CHECK(recording.stacks.share("\\[(anonymous code|unread|freed)") <= (collects_new_code ? 0.08 : 0.03));
  return recording;
}

}  // namespace sampler::test
