#include "tests/e2e/language_recording.h"

namespace sampler::test {

std::string calls(const Words& functions) {
  std::string pattern;
  for (const std::string& function : functions) pattern += ";([^;]*\\.)?" + function;
  return pattern + "(;|$)";
}

Recording record_shop(const std::string& runtime, const std::string& mode, std::uint64_t samples,
                      const Words& runtime_flags) {
  Target target(shop_target(runtime, mode, runtime_flags));
  // The launcher runs Java's main method in a second thread.
  Recording recording =
      record_samples(target, samples, {"--thread", runtime.starts_with("java") ? "^java$" : "^" + target.pid() + "$"});
  target.finish();
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.99);
  CHECK(recording.stacks.share("\\[(anonymous code|unread|freed)") <= 0.03);
  return recording;
}

}  // namespace sampler::test
