#include "tests/support/toolchain.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "attach/linux/bpf/kernel_copier.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

std::string install_command(const std::string& package) {
  return "`./dev setup --all` or `apt-get install " + package + "`";
}

}  // namespace

std::string sampler_program() {
  const char* chosen = std::getenv("SAMPLER_TEST_PROGRAM");
  return chosen != nullptr ? chosen : SAMPLER_BINARY_DIR "/sampler";
}

std::string source_path(const std::string& name) { return SAMPLER_SOURCE_DIR "/tests/" + name; }

std::string downloaded(const std::string& name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  std::string path =
      (cache != nullptr ? fs::path(cache) : fs::path(home != nullptr ? home : "") / ".cache") / "sampler" / name;
  if (!fs::exists(path)) skip(path, "`./dev setup --all`, and then `./dev test`");
  return path;
}

std::string built_package(const std::string& ending) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(SAMPLER_SOURCE_DIR "/build-packages", ignored)) {
    if (entry.path().string().ends_with(ending)) return entry.path();
  }
  skip("a package that ends in " + ending, "`./dev package`");
}

void leave_out(const std::string& missing) {
  constexpr int skipped = 77;
  fmt::print(stderr, "needs {}\n", missing);
  // CTest does not show what a skipped test printed, so `./dev test` shows this file.
  std::ofstream(SAMPLER_BINARY_DIR "/skipped.txt", std::ios::app) << "needs " << missing << "\n";
  std::_Exit(skipped);
}

void skip(const std::string& missing, const std::string& remedy) {
  const char* in_ci = std::getenv("CI");
  if (in_ci == nullptr || *in_ci == '\0') leave_out(missing + ": " + remedy);
  fmt::print(stderr, "needs {}: {}\n", missing, remedy);
  std::_Exit(EXIT_FAILURE);
}

void require_program(const std::string& program, const std::string& package) {
  if (run({"sh", "-c", "command -v \"$0\"", program}).status != 0) skip(program, install_command(package));
}

void require_file(const std::string& path, const std::string& package) {
  if (!fs::exists(path)) skip(path, install_command(package));
}

void require_browser() {
  require_program("chromium", "chromium");
  require_program("node", "nodejs");
  if (!fs::exists(source_path("node_modules/puppeteer-core")))
    skip("the packages in tests/package.json", "`./dev setup --all`");
}

void require_perf() {
  require_program("perf", "linux-perf");
  if (run({"perf", "record", "-q", "-e", "cpu-clock", "-o", "perf.data", "true"}).status != 0) {
    skip("perf events", "run as root, outside a container that forbids them");
  }
}

void require_root() {
  if (::geteuid() != 0 || run({"unshare", "--mount", "--pid", "--fork", "true"}).status != 0)
    skip("root", "run `sudo ./dev test`, outside a container");
}

void require_bpf() {
  if (const auto refusal = attach::KernelCopier::find_refusal())
    skip(std::string("BPF: ") + refusal->what(), refusal->remedy());
}

std::string postgres_folder() {
  require_file("/usr/lib/postgresql", "postgresql");
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql")) {
    if (std::filesystem::exists(version.path() / "bin/initdb")) return version.path() / "bin";
  }
  skip("PostgreSQL's server", "apt-get install postgresql");
}

std::string build(const std::string& source, const Words& compiler) {
  const std::string path = source_path(source);
  const std::string recipe =
      fmt::format("{} {} {}", fmt::join(compiler, " "), read_file(path),
                  read_file(source_path("targets/target.h")) + read_file(source_path("targets/managed/bridge.h")));
  const fs::path folder = fmt::format(SAMPLER_BINARY_DIR "/targets/{:x}", std::hash<std::string>()(recipe));
  std::string program = folder / fs::path(source).stem();
  if (fs::exists(program)) return program;
  fs::create_directories(folder);
  const std::string draft = fmt::format("{}-{}", program, ::getpid());
  output_of(compiler + Words{"-o", draft, path});
  fs::rename(draft, program);
  return program;
}

std::string build_target(const std::string& name, const Words& flags) {
  return build(
      "targets/" + name,
      Words{"cc", "-O2", "-g", "-fomit-frame-pointer", "-fno-builtin", "-D_GNU_SOURCE", "-pthread"} + flags);
}

}  // namespace sampler::test
