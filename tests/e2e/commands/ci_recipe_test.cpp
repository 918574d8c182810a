#include <fmt/core.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

// The first block of that language in docs/ci.md.
std::string recipe(const std::string& language) {
  const std::string page = read_file(source_path("../docs/ci.md"));
  const std::string opening = "```" + language + "\n";
  const std::size_t start = page.find(opening);
  REQUIRE(start != std::string::npos);
  return page.substr(start + opening.size(), page.find("```", start + 3) - start - opening.size());
}

TEST_CASE("the shell recipe works as pasted") {
  require_program("git", "git");
  require_program("make", "make");
  const Scratch project;
  const std::string path = fmt::format(
      "PATH={}:{}", std::filesystem::path(sampler_program()).parent_path().string(), std::getenv("PATH"));
  const auto shell = [&](const std::string& line) {
    return run({"env", path, "sh", "-c", line}, {project.path()});
  };
  const auto set_work = [&](int rounds) {
    write_text(project / "bench.c", fmt::format(R"(#include "{}"
KEEP void parse(void) {{ SPIN(700000); }}
KEEP void render(void) {{ SPIN({}); }}
int main(void) {{ for (int round = 0; round < 300; ++round) parse(), render(); }}
)",
                                                source_path("targets/target.h"), rounds));
  };
  write_text(project / "perf-gate.sh", recipe("sh"));
  write_text(project / "Makefile", "bench: bench.c\n\tcc -O2 -g -D_GNU_SOURCE -o bench bench.c\n");
  set_work(300'000);
  REQUIRE(shell("git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm base")
              .status == 0);

  REQUIRE(shell("git update-ref refs/remotes/origin/main HEAD").status == 0);
  const std::string gate = "rm -rf base && git worktree prune && sh -e perf-gate.sh";
  const Result same = shell(gate);
  INFO(same.out << same.err);
  CHECK(same.status == 0);
  CHECK_HAS(read_file(project / "sampler-compare/comment.md"), "mean of");

  set_work(900'000);
  const Result slower = shell(gate);
  INFO(slower.out << slower.err);
  CHECK(slower.status == 1);
  CHECK(read_file(project / "sampler-compare/comment.md").starts_with("**fail**: `render` grew by"));
  CHECK_HAS(read_file(project / "sampler-compare/diff.html"), "leafBases");
}

TEST_CASE("the workflow passes actionlint") {
  if (run({"sh", "-c", "command -v actionlint"}).status != 0)
    skip("actionlint", "`./dev setup --all` with micromamba installed");
  require_program("shellcheck", "shellcheck");
  const Scratch folder;
  write_text(folder / "perf.yml", recipe("yaml"));
  write_text(folder / "perf-gate.sh", recipe("sh"));
  for (const Words& linter : {Words{"actionlint", "perf.yml"}, Words{"shellcheck", "--shell=sh", "perf-gate.sh"}}) {
    const Result result = run(linter, {folder.path()});
    INFO(result.out << result.err);
    CHECK(result.status == 0);
  }
}

}  // namespace
}  // namespace sampler::test
