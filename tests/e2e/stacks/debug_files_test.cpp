#include <arpa/inet.h>
#include <elf.h>
#include <unistd.h>

#include <random>

#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "symbols/elf/elf_file.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

const std::string with_lines =
    R"(;main \(.*chain\.c:\d+\);outer \(.*\);middle \(.*chain\.c:8\);inlined \(.*chain\.c:6\);leaf \(.*chain\.c:4\)$)";
const std::string unnamed = ";server\\+0x[0-9a-f]+$";

// A folder in which a shell script builds `server`. $SOURCE is chain.c, and $CC compiles it.
struct Build : Scratch {
  explicit Build(const std::string& script) { then(script); }

  void then(const std::string& script) const {
    output_of({"env", "-C", path(), "SOURCE=" + source_path("targets/chain.c"),
               "CC=cc -O2 -g -D_GNU_SOURCE -pthread", "sh", "-ec", script});
  }

  Recording check(const std::string& pattern, const Words& flags = {}) const {
    Recording recording = record_samples(Target({*this / "server"}), 100, Words{"--lines"} + flags);
    INFO(recording.result.err << recording.stacks.digest());
    CHECK(recording.stacks.share(pattern) > 0.9);
    return recording;
  }
};

const std::string strip_into_debug =
    "; mkdir -p debug; objcopy --only-keep-debug server debug/server.debug; strip server";

TEST_CASE("a debug link is followed and checked by build id or by checksum") {
  const std::string id = GENERATE("sha1", "none");
  const Build build("$CC -Wl,--build-id=" + id + " $SOURCE -o server" + strip_into_debug +
                    "; objcopy --add-gnu-debuglink=debug/server.debug server; mv debug .debug");
  build.check(with_lines);
  build.then("$CC -O1 -Wl,--build-id=" + id + " $SOURCE -o .debug/server.debug");
  CHECK_HAS(build.check(unnamed).result.err, build / ".debug/server.debug is from another build");
}

TEST_CASE("zlib and zstd sections give the same frames") {
  Build(std::string("$CC $SOURCE -o server; objcopy server --compress-debug-sections=") + GENERATE("zlib", "zstd"))
      .check(with_lines);
}

TEST_CASE("MiniDebugInfo names the functions of a stripped program") {
  require_program("xz", "xz-utils");
  Build(
      "$CC $SOURCE -o server; objcopy --only-keep-debug server mini; objcopy -g -R '.debug*' mini; xz mini; strip "
      "server;"
      "objcopy --add-section .gnu_debugdata=mini.xz server")
      .check(";main;outer;middle;leaf$");
}

TEST_CASE("what dwz moved to a shared file is found or said to be missing") {
  require_program("dwz", "dwz");
  const Build build(
      "$CC $SOURCE -o server; $CC -O1 $SOURCE -o other; dwz -m shared.debug -r server other;"
      "readelf -S server | grep -q debugaltlink");
  build.check(with_lines);
  build.then("mkdir debug; mv shared.debug debug");
  CHECK_HAS(build.check(";middle.*;\\[inlined\\].*;leaf").result.err, "shared.debug was not found");
  build.check(with_lines, {"--debug-dir", build / "debug"});
  build.then("strip --keep-section=.gnu_debugaltlink server");
  CHECK(build.check(unnamed).result.err.find("shared.debug") == std::string::npos);
}

TEST_CASE("split DWARF gives the same frames from .dwo files and from a package") {
  require_program("clang", "clang");
  require_program("llvm-dwp", "llvm");
  const std::string compiler = GENERATE("gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5");
  const std::string compile = compiler + " -O2 -g -gsplit-dwarf -ffunction-sections -D_GNU_SOURCE -c ";
  INFO(compiler);
  // The other unit comes first, so that no offset of the one under test is zero.
  const Build build("echo 'int a(int n) { return n; } int b(void) { return 2; }' > first.c;" + compile +
                    "first.c;" + compile + "$SOURCE; cc -pthread first.o chain.o -o server");
  build.check(with_lines);
  build.then("mkdir debug; mv *.dwo debug");
  // llvm-dwp 14 never finishes on GCC's DWARF 5.
  if (compiler != "gcc -gdwarf-5") {
    build.then("llvm-dwp debug/first.dwo debug/chain.dwo -o server.dwp");
    build.check(with_lines);
    build.then("rm server.dwp");
  }
  CHECK_HAS(build.check(";middle[^;]*;leaf").result.err, "chain.dwo was not found");
  build.check(with_lines, {"--debug-dir", build / "debug"});
  build.then("echo 'int other;' > chain.c;" + compile + "chain.c");
  CHECK_HAS(build.check(";middle[^;]*;leaf").result.err, "chain.dwo is from another build");
}

TEST_CASE("a stripped Go program is walked and named by its own tables", "[auto]") {
  require_program("go", "golang-go");
  const std::string program =
      build("targets/go/chain.go", {"go", "build", "-ldflags=-s -w", GENERATE("-buildmode=exe", "-buildmode=pie")});
  const Stacks stacks = record_samples(Target({program}), 200, {"--lines"}).stacks;
  INFO(stacks.digest());
  CHECK(
      stacks.share(
          R"(^runtime.goexit .*;main.outer .*;main.middle \(.*chain.go:20\);main.inlined \(.*chain.go:17\);main.\(\*Cart\).leaf \()") >
      0.9);
}

TEST_CASE("a damaged module loses only its own names") {
  const std::string program = build_target("chain.c");
  const auto intact = symbols::ElfFile::open(attach::open_file(program));
  const Scratch folder;
  std::mt19937 random(1);
  for (const char* name : {".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists", ".debug_str",
                           ".eh_frame", ".eh_frame_hdr", ".symtab", ".shstrtab"}) {
    const Elf64_Shdr& section = intact->section(name)->header();
    for (const std::uint64_t flips : {2, 20, 2000}) {
      std::string bytes = read_file(program);
      for (std::uint64_t left = flips; left > 0; --left)
        bytes[section.sh_offset + random() % section.sh_size] = static_cast<char>(random());
      if (flips == 20 && section.sh_addr == 0) bytes.resize(section.sh_offset + section.sh_size / 2);
      fs::remove(folder / "server");
      write_text(folder / "server", bytes);
      fs::permissions(folder / "server", fs::perms::owner_all);
      const Recording recording = record_samples(Target({folder / "server"}), 20);
      INFO(name << " " << flips << recording.stacks.digest());
      // Only unwind tables can keep a walk from reaching the C library.
      if (!std::string_view(name).starts_with(".eh_frame"))
        CHECK(recording.stacks.weight(";__libc_start_main;") > 0);
    }
  }
}

TEST_CASE("symbolize gives the same profile as naming on the spot") {
  const Build build("$CC $SOURCE -o server" + strip_into_debug);
  const output::Profile bare = record_samples(Target({build / "server"}), 100, {"--no-symbols"}).profile;
  write_text(build / "bare.pb.gz", output::write_pprof(bare));
  const Recording on_the_spot = build.check(with_lines, {"--debug-dir", build / "debug"});
  fs::remove(build / "server");

  const Words symbolize = {sampler_program(),    "symbolize", build / "bare.pb.gz", "--lines", "-o", "-", "-o",
                           build / "named.pb.gz"};
  const Result without = run(symbolize);
  CHECK(Stacks(without.out).share(unnamed) > 0.9);
  CHECK_HAS(without.err, "no file here has its build id");

  CHECK(Stacks(output_of(symbolize + Words{"--debug-dir", build / "debug"})).heaviest() ==
        on_the_spot.stacks.heaviest());
  const output::Profile named = output::read_pprof(read_file(build / "named.pb.gz"));
  CHECK(named.stacks == bare.stacks);
  CHECK(named.mappings == bare.mappings);
  CHECK(named.statistics->unnamed_frames == on_the_spot.statistics.unnamed_frames);

  // Nothing that a profile has is lost on a machine with less.
  output_of({sampler_program(), "symbolize", build / "named.pb.gz", "-o", build / "again.pb.gz"});
  CHECK(output::read_pprof(read_file(build / "again.pb.gz")) == named);

  build.then("$CC -O1 $SOURCE -o debug/server.debug");
  CHECK_HAS(run(symbolize + Words{"--debug-dir", build / "debug"}).err, "server.debug is from another build");
  CHECK(sampler({"symbolize", source_path("targets/chain.c"), "-o", "-"}).status == 3);
}

// A port on loopback that accepts connections and never answers.
struct SilentPort {
  SilentPort() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE((::bind(fd, generic, size) == 0 && ::listen(fd, 16) == 0 && ::getsockname(fd, generic, &size) == 0));
    number = std::to_string(ntohs(address.sin_port));
  }
  SilentPort(const SilentPort&) = delete;
  SilentPort& operator=(const SilentPort&) = delete;
  ~SilentPort() { ::close(fd); }

  int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  std::string number;
};

Words sampler_with_server(const std::string& port, const std::string& cache) {
  return {"env", "no_proxy=127.0.0.1", "DEBUGINFOD_URLS=http://127.0.0.1:" + port, "DEBUGINFOD_CACHE_PATH=" + cache,
          sampler_program()};
}

TEST_CASE("the flag --debuginfod fetches a missing debug file") {
  require_program("debuginfod", "debuginfod");
  const Build build("$CC $SOURCE -o server" + strip_into_debug);
  const std::string port = SilentPort().number;
  const Child server(
      {"env", "DEBUGINFOD_URLS=", "debuginfod", "-p", port, "-d", build / "index", "-F", build / "debug"});
  const Target target({build / "server"});
  int tries = 0;
  const auto output = [&](const Words& arguments) {
    return output_of(sampler_with_server(port, build / ("cache" + std::to_string(++tries))) + arguments +
                     Words{"--debuginfod"});
  };
  wait_until("the server has indexed the file", [&] {
    return output({"dump", target.pid()}).find("inlined") != std::string::npos;
  });
  CHECK(Stacks(output({"attach", target.pid(), "-d", "0.3", "--lines", "-o", "-"})).share(with_lines) > 0.9);
  output_of({sampler_program(), "attach", target.pid(), "-d", "0.3", "--no-symbols", "-o", build / "bare.pb.gz"});
  fs::remove(build / "server");
  CHECK(Stacks(output({"symbolize", build / "bare.pb.gz", "--lines", "-o", "-"})).share(with_lines) > 0.9);
}

TEST_CASE("a debuginfod server that never answers is asked only on request and only until the deadline") {
  require_program("debuginfod-find", "debuginfod");
  const Build build("$CC $SOURCE -o server; strip server");
  const SilentPort port;
  const Target target({build / "server"});
  const Words attach = sampler_with_server(port.number, build / "cache") +
                       Words{"attach", target.pid(), "-d", "0.3", "-o", "-", "--engine", "ptrace"};
  output_of(attach);
  CHECK(::accept(port.fd, nullptr, nullptr) < 0);

  Child profiler(attach + Words{"--debuginfod", "--debuginfod-timeout", "2s"});
  wait_until("it connects", [&] { return ::accept(port.fd, nullptr, nullptr) >= 0; });
  CHECK_FALSE(target.is_traced());
  const Result result = profiler.wait();
  CHECK(result.status == 0);
  CHECK(Stacks(result.out).share(unnamed) > 0.9);
  CHECK_HAS(result.err, "did not answer in time");
}

}  // namespace
}  // namespace sampler::test
