// sampler.exe, under Wine.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

const std::string under_wmain = "^RtlUserThreadStart;BaseThreadInitThunk;.*;wmain;";

std::string windows_path(const std::string& path) { return "Z:" + fs::weakly_canonical(path).string(); }

std::string built(const std::string& name) {
  std::string path = fs::weakly_canonical(source_path("../build-windows/" + name));
  if (!fs::exists(path)) skip(path, "`./dev setup --all`, and then `./dev test`");
  return path;
}

// With a server of its own, which ends with the test and takes every process of Wine's with it.
class Wine {
 public:
  Wine() {
    require_program("wine", "wine wine64");
    require_program("x86_64-w64-mingw32-gcc-posix", "g++-mingw-w64-x86-64-posix");
    built("sampler.exe");
    fs::create_directories(prefix_);
    output_of(environment() + Words{"wineserver", "-p60"});
    output_of((*this)({"cmd", "/c", "exit"}));
  }
  Wine(const Wine&) = delete;
  Wine& operator=(const Wine&) = delete;
  ~Wine() {
    for (const char* flag : {"-k", "-w"}) run(environment() + Words{"wineserver", flag});
  }

  // A heap at a random place is now and then where Wine must map a page, and Wine then exits with 1.
  Words operator()(const Words& command, const Words& variables = {}) const {
    return environment() + variables + Words{"setarch", "-R", "wine"} + command;
  }

  Result sampler(const Words& arguments, const Words& variables = {}) const {
    return run((*this)(Words{built("sampler.exe")} + arguments, variables), {folder.path()});
  }

  Recording record(const Words& arguments, const Words& variables = {}, int status = 0) const {
    Recording recording = {sampler(Words{arguments.front(), "-o", "out.folded", "-o", "out.pb.gz"} +
                                       Words(arguments.begin() + 1, arguments.end()),
                                   variables)};
    INFO(recording.result.err);
    REQUIRE(recording.result.status == status);
    recording.stacks = Stacks(read_file(folder / "out.folded"));
    recording.profile = output::read_pprof(read_file(folder / "out.pb.gz"));
    recording.statistics = recording.profile.statistics.value();
    return recording;
  }

  Scratch folder;

 private:
  Words environment() const {
    return {"env",      "WINEPREFIX=" + prefix_, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=",
            "DISPLAY=", "LC_ALL=C.UTF-8"};
  }

  std::string prefix_ = fs::path(built("sampler.exe")).parent_path() / "wine";
};

// MinGW's linker adds ".exe", so these are not built through `build`.
std::string build_with_gcc(const Wine& wine, const std::string& name = "shop", const std::string& source = "shop.c",
                           const Words& flags = {}) {
  std::string program = wine.folder / (name + ".exe");
  output_of(Words{"x86_64-w64-mingw32-gcc-posix", "-O2", "-g", "-municode", "-static",
                  source_path("windows/" + source), "-o", program} +
            flags);
  return program;
}

std::string build_with_pdb(const Wine& wine, const std::string& level = "-O2") {
  require_program("clang", "clang");
  require_program("ld.lld", "lld");
  const fs::path library =
      split(output_of({"x86_64-w64-mingw32-gcc-posix", "-print-libgcc-file-name"}), '\n').at(0);
  output_of({"clang", "--target=x86_64-w64-windows-gnu", level, "-g", "-gcodeview", "-municode", "-fuse-ld=lld",
             "-s", "-L" + library.parent_path().string(), "-Wl,--pdb=" + wine.folder / "shop.pdb",
             source_path("windows/shop.c"), "-o", wine.folder / "shop.exe"});
  return wine.folder / "shop.exe";
}

struct Shop {
  Shop(const Wine& wine, const std::string& program, const std::string& mode = "split")
      : process(wine({program, mode})) {
    const Words ids = split(split(process.out(), '\n').at(1), ' ');
    id = ids.at(0);
    thread = ids.at(1);
  }

  Target process;
  std::string id;
  std::string thread;
};

std::string line_of_windows_call() {
  const std::string source = read_file(source_path("windows/shop.c"));
  return fmt::format("shop.c:{}",
                     std::count(source.begin(), source.begin() + source.find("// line of the call"), '\n') + 1);
}

TEST_CASE("on Windows a 60/30/10 program is within 5 points and named from DWARF or a PDB") {
  const Wine wine;
  const bool has_pdb = GENERATE(false, true);
  const Shop shop(wine, has_pdb ? build_with_pdb(wine) : build_with_gcc(wine));
  Recording recording;
  for (int seconds = 5; recording.statistics.samples < 1500; seconds *= 2) {
    REQUIRE(seconds < 60);
    recording = wine.record({"attach", shop.id, "-d", std::to_string(seconds), "--max-overhead", "50%"});
  }
  INFO(has_pdb << recording.result.err << recording.stacks.digest());
  CHECK_NEAR(recording.stacks.share(under_wmain + "serve;parse$"), 0.6, 0.05);
  CHECK_NEAR(recording.stacks.share(under_wmain + "serve;render$"), 0.3, 0.05);
  CHECK_NEAR(recording.stacks.share(under_wmain + "serve;store$"), 0.1, 0.05);
  CHECK(recording.complete_share() > 0.99);
  CHECK(recording.stacks.weight("doze") == 0);
  CHECK(recording.statistics.engine == "suspend");
  CHECK_HAS(recording.result.err, "as ETW could not start");
  CHECK_HAS(wine.sampler({"convert", "out.pb.gz", "--lines", "-o", "-"}).out, line_of_windows_call());
}

TEST_CASE("on Windows our walks agree with StackWalk64", "[long]") {
  const Wine wine;
  const Shop shop(wine, GENERATE(false, true) ? build_with_pdb(wine) : build_with_gcc(wine), "frames");
  const Result result = run(wine({built("tests/windows/walk_oracle.exe"), shop.id, shop.thread, "1000"}));
  INFO(result.err);
  const Words counts = split(result.out, ' ');
  REQUIRE(counts.size() == 3);
  CHECK(std::stoi(counts[0]) > 300);
  CHECK(std::stoi(counts[1]) == 0);
  CHECK(std::stoi(counts[2]) >= 995);
}

TEST_CASE("on Windows a PDB is found on the symbol path and one of another build is refused") {
  const Wine wine;
  build_with_pdb(wine, "-O1");
  fs::rename(wine.folder / "shop.pdb", wine.folder / "other.pdb");
  const Shop shop(wine, build_with_pdb(wine));
  fs::create_directory(wine.folder / "symbols");
  fs::rename(wine.folder / "shop.pdb", wine.folder / "symbols/shop.pdb");
  fs::rename(wine.folder / "other.pdb", wine.folder / "shop.pdb");
  const Result refused = wine.sampler({"dump", shop.id});
  CHECK_HAS(refused.err, "shop.pdb is from another build, and was not used");
  CHECK_HAS(refused.out, "shop.exe+0x");
  CHECK(refused.out.find("wmain") == std::string::npos);
  CHECK_HAS(
      wine.sampler({"dump", shop.id}, {"_NT_SYMBOL_PATH=C:\\none;srv*" + windows_path(wine.folder / "symbols")})
          .out,
      "wmain");
  CHECK_HAS(wine.sampler({"dump", shop.id, "--debug-dir", "symbols"}).out, "wmain");
  CHECK_HAS(wine.sampler({"dump", shop.id}, {"_NT_SYMBOL_PATH=srv*file:///absent"}).err,
            "no symbol server was asked, as there is no symsrv.dll beside C:\\windows\\system32\\dbghelp.dll");
}

TEST_CASE("on Windows wall mode and dump show where threads wait") {
  const Wine wine;
  const std::string name = fmt::format("läden-{}", wine.folder.path().filename().string());
  const Shop shop(wine, build_with_gcc(wine, name));
  const Recording recording = wine.record({"attach", name, "-d", "2", "--mode", "wall", "--threads"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK_NEAR(recording.stacks.share("^släfer 店;RtlUserThreadStart;.*;doze;.*\\[sleeping in NtDelayExecution\\]$"),
             0.5, 0.05);
  CHECK_NEAR(recording.stacks.share(";wmain"), 0.5, 0.05);
  CHECK_NEAR(recording.statistics.sampled_s, 4, 0.4);

  const auto dump = nlohmann::json::parse(wine.sampler({"dump", "--json", shop.thread, "--thread", "店"}).out);
  REQUIRE(dump.at("threads").size() == 1);
  CHECK(dump["threads"][0]["wait"]["call"] == "NtDelayExecution");
  CHECK(dump["threads"][0]["complete"] == true);
  const Result doctor = wine.sampler({"doctor", shop.id});
  CHECK(doctor.status == 0);
  CHECK_HAS(doctor.out, "threads will be suspended");
  CHECK_HAS(doctor.out, name + ".exe: functions, inlined calls and lines");
}

TEST_CASE("on Windows run passes arguments and the status through and follows children") {
  const Wine wine;
  const std::string program = windows_path(build_with_gcc(wine));
  CHECK(wine.record({"run", "--", program, "split", "1"}, {}, 7).stacks.share(under_wmain + "serve") > 0.5);
  const Recording family = wine.record({"run", "--", program, "parent", "3"});
  CHECK(family.stacks.share(under_wmain + "serve") > 0.5);
  CHECK(family.statistics.processes == 2);
  CHECK(wine.record({"run", "--", program, "echo", "", "a b\\", "\\\"q\"", "*", "店"}).result.out ==
        "<><a b\\><\\\"q\"><*><店>");
  CHECK(wine.sampler({"run", "--", "no-such-program"}).status == 127);
  CHECK_HAS(wine.sampler({"attach", "999996"}).err, "no such process");
}

TEST_CASE("on Windows a command waits for the sampling and starts even if sampler is killed") {
  const Wine wine;
  const std::string program = windows_path(build_with_gcc(wine));
  for (const char* ending : {"wait", "die"}) {
    Child launcher(wine({built("tests/windows/launcher.exe"), ending, program}));
    wait_until("both have printed", [&] { return launcher.out().size() >= 13; });
    CHECK(launcher.out() == "<waited><ran>");
  }
  CHECK(wine.record({"run", "--delay", "30", "--", program, "echo", "ran"}).statistics.ended_by == "exit");
  CHECK(wine.record({"run", "--engine", "suspend", "--", program, "split", "1"}, {}, 7).statistics.samples > 0);
}

TEST_CASE("on Windows no thread stays suspended when sampler is killed or gets Ctrl-C") {
  const Wine wine;
  const Shop shop(wine, build_with_gcc(wine));
  const std::string driver = build_with_gcc(wine, "driver", "driver.c");
  const auto drive = [&](const std::string& how, const std::string& count) {
    const std::string line = fmt::format("\"{}\" attach {} -q -r 100us --max-overhead 90% -o out.folded",
                                         windows_path(built("sampler.exe")), shop.id);
    REQUIRE(run(wine({driver, how, shop.thread, count, line}), {wine.folder.path()}).status == 0);
    return read_file(wine.folder / "result");
  };
  CHECK(drive("kill", "30") == "0 suspended, status 9");
  CHECK(drive("break", "1") == "0 suspended, status 0");
  CHECK_HAS(read_file(wine.folder / "out.folded"), "serve;parse");
}

TEST_CASE("on Windows the reading commands take any path and write what Linux does") {
  const Wine wine;
  fs::create_directory(wine.folder / "ördner 店");
  write_text(wine.folder / "ördner 店/spur.etl", small_trace().etl(true));
  for (const std::string name : {"ä.folded", "ä.html", "ä.svg"}) {
    CHECK(wine.sampler({"convert", "ördner 店", "-o", "ördner 店\\..\\" + name}).status == 0);
    output_of({sampler_program(), "convert", wine.folder / "ördner 店", "-o", wine.folder / ("linux-" + name)});
    CHECK(read_file(wine.folder / name) == read_file(wine.folder / ("linux-" + name)));
  }
  CHECK(wine.sampler({"report", "ä.folded", "--focus", "shop.*"}).out ==
        test::sampler({"report", wine.folder / "ä.folded", "--focus", "shop.*"}).out);
  CHECK(wine.sampler({"diff", "ä.folded", "ä.folded"}).status == 0);
  CHECK(wine.sampler({"check", "ä.folded", "--budget", "shop<=1%"}).status ==
        test::sampler({"check", wine.folder / "ä.folded", "--budget", "shop<=1%"}).status);
  CHECK_HAS(wine.sampler({"convert", "ä.folded", "-o", "fehlt\\a.html"}).err, "create the folder");
  CHECK(wine.sampler({"convert", "ä.folded", "-o", "NUL"}).status == 0);
}

TEST_CASE("a stripped Windows program is named later from its unstripped copy on either system") {
  const Wine wine;
  fs::create_directory(wine.folder / "kept");
  const std::string whole = build_with_gcc(wine, "kept/shop", "shop.c", {"-Wl,--build-id"});
  output_of({"x86_64-w64-mingw32-strip", whole, "-o", wine.folder / "shop.exe"});
  const Shop shop(wine, wine.folder / "shop.exe");
  CHECK(wine.record({"attach", shop.id, "-d", "1"}).stacks.weight("parse") == 0);
  CHECK_HAS(wine.sampler({"symbolize", "out.pb.gz", "--debug-dir", "kept", "-o", "-"}).out, "wmain;serve;parse");
  CHECK_HAS(
      test::sampler({"symbolize", wine.folder / "out.pb.gz", "--debug-dir", wine.folder / "kept", "-o", "-"}).out,
      "wmain;serve;parse");
}

}  // namespace
}  // namespace sampler::test
