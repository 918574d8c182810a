// What `./dev package` makes, and the other ways to install.
#include <re2/re2.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

void check_profiles(const Words& program) {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const Result result = run(program + Words{"attach", target.pid(), "-d", "1", "-o", "-"}, {folder.path()});
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK(Stacks(result.out).share("main;serve_request;parse$") > 0.4);
}

std::string generated(const Scratch& folder, const std::string& kind, const std::string& name) {
  write_text(folder / name, sampler({"generate", kind}).out);
  return folder / name;
}

std::string unit_source(const std::string& name) { return source_path("../cli/linux/systemd/" + name); }

TEST_CASE("the static program profiles from inside an empty root") {
  require_root();
  const Scratch root;
  output_of({"tar", "-xzf", built_package("linux-amd64.tar.gz"), "-C", root.path(), "--strip-components=2",
             "--wildcards", "*/bin/sampler"});
  REQUIRE(root.names() == Words{"sampler"});
  const Result blind = run({"chroot", root.path(), "/sampler", "attach", "1", "-d", "1"});
  CHECK(blind.status == 3);
  CHECK_HAS(blind.err, "mount -t proc");
  fs::create_directory(root / "proc");
  check_profiles({"unshare", "--mount", "sh", "-c",
                  R"(mount -t proc proc "$0/proc" && exec chroot "$0" /sampler "$@")", root.path()});
}

TEST_CASE("the Debian package installs and runs and is removed") {
  require_root();
  const Scratch root;
  fs::create_directories(root / "var/lib/dpkg");
  const Words dpkg = {"dpkg", "--root=" + root.path().string(), "--log=/dev/null"};
  output_of(dpkg + Words{"-i", built_package("_amd64.deb")});
  check_profiles({root / "usr/bin/sampler"});
  for (const std::string path :
       {"man/man1/sampler.1.gz", "bash-completion/completions/sampler", "zsh/vendor-completions/_sampler",
        "fish/vendor_completions.d/sampler.fish", "doc/sampler/copyright", "doc/sampler/docs/usage.md",
        "doc/sampler/licences/libdwarf.txt"})
    CHECK(read_file(root / ("usr/share/" + path)).size() > 500);
  for (const std::string unit : {"sampler.service", "sampler@.service"})
    CHECK(read_file(root / ("usr/lib/systemd/system/" + unit)) == read_file(unit_source(unit)));
  CHECK(!fs::exists(root / "etc/systemd"));
  output_of(dpkg + Words{"-r", "sampler"});
  CHECK(!fs::exists(root / "usr/bin/sampler"));
}

TEST_CASE("the archive has units that systemd accepts") {
  require_program("systemd-analyze", "systemd");
  const Scratch root;
  fs::create_directories(root / "usr/local");
  output_of({"tar", "-xzf", built_package("linux-amd64.tar.gz"), "-C", root / "usr/local", "--strip-components=1"});
  const Result result = run({"systemd-analyze", "verify", "--root=" + root.path().string(), "--man=no",
                             "--recursive-errors=no", "sampler.service", "sampler@nginx.service"});
  INFO(result.out << result.err);
  CHECK((result.out + result.err).empty());
  CHECK(result.status == 0);
}

TEST_CASE("each unit's command records and takes further flags") {
  const auto [unit, place] = GENERATE(std::pair<std::string, std::string>("sampler.service", "all"),
                                      std::pair<std::string, std::string>("sampler@.service", "units/web"));
  const Target target({build_target("split.c")});
  const Scratch state;
  std::string command;
  REQUIRE(RE2::PartialMatch(read_file(unit_source(unit)), R"(\nExecStart=sampler ((?:.*\\\n)*.*))", &command));
  // The test may sample only its own process.
  REQUIRE(RE2::Replace(&command, "--all|--unit %i", target.pid()));
  for (const auto& [specifier, value] : {std::pair("%i", "web"), std::pair("%H", "box"), std::pair("%S", ".")})
    RE2::GlobalReplace(&command, specifier, value);
  const Result result =
      run({"env", "SAMPLER_FLAGS=-d 0.5 --every 200ms", "sh", "-c", "\"$0\" " + command, sampler_program()},
          {state.path()});
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK_HAS(read_file(unit_source(unit)), "StateDirectory=sampler/" + place.substr(0, place.find("web")));
  CHECK(std::distance(fs::directory_iterator(state / ("sampler/" + place)), fs::directory_iterator()) >= 2);
}

TEST_CASE("the Windows archive has the program and its licences") {
  const Scratch folder;
  run({"cmake", "-E", "tar", "xf", built_package("windows-x64.zip")}, {folder.path()});
  const std::string top = folder / folder.names().at(0);
  CHECK(read_file(top + "/sampler.exe").starts_with("MZ"));
  CHECK_HAS(read_file(top + "/licences/SOURCES.txt"), "mingw-w64");
}

TEST_CASE("a build from a git URL installs and names its commit") {
  require_program("git", "git");
  // A repository of the files as they are now, so that what is not yet committed is tested too.
  const Scratch origin;
  const Scratch folder;
  output_of({"sh", "-c",
             R"(cd "$0" && cp -r .ci CMakeLists.txt LICENSE *.md attach cli dev docs output symbols unwind "$1")",
             source_path(".."), origin.path()});
  const Words git = {"git", "-C", origin.path(), "-c", "user.name=test", "-c", "user.email=test@invalid"};
  for (const Words& step : {Words{"init"}, Words{"add", "."}, Words{"commit", "-m", "All"}}) output_of(git + step);
  output_of({"git", "clone", "file://" + origin.path().string(), folder / "clone"});
  output_of({folder / "clone/dev", "build"});
  output_of({"cmake", "--install", folder / "clone/build", "--prefix", folder / "installed"});
  fs::remove_all(folder / "clone");
  CHECK_HAS(output_of({folder / "installed/bin/sampler", "--version"}),
            "(commit " + output_of(git + Words{"rev-parse", "HEAD"}).substr(0, 12) + ")");
  CHECK(fs::exists(folder / "installed/share/man/man1/sampler.1"));
  check_profiles({folder / "installed/bin/sampler"});
}

TEST_CASE("the man page has every command and flag") {
  require_program("man", "man-db");
  const Scratch folder;
  const Result page =
      run({"env", "LC_ALL=C", "MANWIDTH=200", "man", "--warnings", "-l", generated(folder, "man", "sampler.1")});
  CHECK(page.err.empty());
  for (const char* part :
       {"sampler attach PID", "--max-overhead P%", "sampler diff", "--fail-above", "-o, --output FILE"})
    CHECK_HAS(page.out, part);
  CHECK(sampler({"generate", "tcsh"}).status == 2);
}

TEST_CASE("each shell completes commands and flags and their values") {
  require_program("fish", "fish");
  require_program("zsh", "zsh");
  const Scratch folder;
  const auto [line, offer] =
      GENERATE(std::pair<std::string, std::string>("sampler att", "attach"),
               std::pair<std::string, std::string>("sampler attach --max-o", "--max-overhead"),
               std::pair<std::string, std::string>("sampler top --mode w", "wall"));
  CHECK(
      output_of(
          {"bash", "-c",
           R"(source "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _sampler; echo "${COMPREPLY[*]}")",
           generated(folder, "bash", "bash"), line}) == offer + "\n");
  CHECK_HAS(output_of({"env", "HOME=" + folder.path().string(), "fish", "-N", "-c",
                       "source $argv[1]; complete -C $argv[2]", generated(folder, "fish", "fish"), line}),
            offer);
  generated(folder, "zsh", "_sampler");
  // Zsh completes only at a terminal. The line that it has made is run, by a function that shows it.
  CHECK_HAS(output_of({"timeout", "60", "zsh", "-fc", R"sh(zmodload zsh/zpty; zpty shell zsh -f
      zpty -w shell "fpath+=$0; autoload compinit; compinit -u -D; sampler() { echo \"(\$*)\"; echo do''ne }"
      zpty -w shell "$1"$'\t'; zpty -r shell seen '*done*'; echo $seen)sh",
                       folder.path(), line}),
            offer + ")");
}

}  // namespace
}  // namespace sampler::test
