// Real programs in Java, JavaScript and Python, beside what each runtime's own tool says.
#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

using Json = nlohmann::json;

Recording record_program(const Words& command) {
  Recording recording = Recorder("run", Words{"--"} + command).finish();
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.complete_share() >= 0.97);
  CHECK(recording.stacks.share("\\[(anonymous code|unread|freed)") <= 0.03);
  return recording;
}

// The total share of each function, among the stacks that pass through `root`.
void check_agreement(const Stacks& ours, const Stacks& theirs, const std::string& root, const Words& functions) {
  for (const std::string& function : functions) {
    const auto share_in = [&](const Stacks& stacks) {
      return stacks.weight(fmt::format(";{};(.*;)?([^;]*\\.)?{}(;|$)", root, function)) /
             stacks.weight(";" + root + ";");
    };
    INFO(function);
    CHECK(share_in(theirs) > 0);
    CHECK_NEAR(share_in(ours), share_in(theirs), 0.05);
  }
}

TEST_CASE("javac is unwound and named", "[auto][long]") {
  const std::string runtime = each_java();
  std::string source = "import java.util.*;\nimport static java.util.stream.Collectors.toList;\n";
  for (int index = 0; index < 300; ++index) {
    source += fmt::format(R"(class C{0}<T> {{
      List<String> names(List<T> items) {{ return items.stream().map(item -> "n{0}" + item).collect(toList()); }}
      int sum(int[] values) {{ int sum = {0}; for (int value : values) sum += value; return sum; }} }})",
                          index);
  }
  const Scratch folder;
  write_text(folder / "Large.java", source);
  const Stacks stacks = record_program({java_tool(runtime, "javac"), folder / "Large.java"}).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.share("javac\\.comp\\.Attr\\.") > 0.03);
  CHECK(stacks.weight("JavaMain;.*;com.sun.tools.javac.Main.main;") >= 0.97 * stacks.weight("com.sun.tools.javac"));
}

TEST_CASE("dump has the frames and lines that jstack has") {
  const std::string runtime = each_java();
  const Target target(shop_target(runtime, "threads"));
  const std::string theirs = output_of({java_tool(runtime, "jstack"), target.pid()});
  const Json dump = Json::parse(output_of({sampler_program(), "dump", "--json", target.pid()}));
  int compared = 0;
  for (const Json& thread : dump.at("threads")) {
    const std::string name = thread.at("name");
    if (name != "Finalizer" && name != "Common-Cleaner" && name != "Reference Handler") continue;
    const std::size_t start = theirs.find("\"" + name + "\"");
    Words expected;
    for (const std::string& line : split(theirs.substr(start, theirs.find("\n\n", start) - start), '\n')) {
      std::string method;
      std::string number;
      if (RE2::FullMatch(line, R"(\tat ([^(]+)\(.*?(\d*)\))", &method, &number))
        expected.push_back(method + ":" + (number.empty() ? "0" : number));
    }
    Words found;
    for (const Json& frame : thread.at("frames")) {
      if (frame.at("kind") == "managed")
        found.push_back(frame.at("name").get<std::string>() + ":" + frame.at("line").dump());
    }
    CHECK(found == expected);
    compared += expected.empty() ? 0 : 1;
  }
  CHECK(compared == (is_at_least(runtime, "9") ? 3 : 2));
}

void add_cpu_profile(const std::string& path, Stacks& stacks) {
  const Json profile = Json::parse(read_file(path));
  std::map<int, std::string> paths;
  // Callers come first.
  for (const Json& node : profile.at("nodes")) {
    std::string& own = paths[node.at("id")];
    own += ";" + node.at("callFrame").at("functionName").get<std::string>();
    for (const int child : node.value("children", Json::array())) paths[child] = own;
  }
  for (std::size_t index = 0; index < profile.at("samples").size(); ++index)
    stacks.add(paths.at(profile.at("samples")[index]), profile.at("timeDeltas")[index]);
}

TEST_CASE("the TypeScript compiler has the shares that Node's own profiler finds", "[long]") {
  const std::string runtime = each_node();
  const std::string compiler = source_path("node_modules/typescript/lib/tsc.js");
  if (!std::filesystem::exists(compiler)) skip("the packages in tests/package.json", "`./dev setup --all`");
  const Scratch folder;
  write_text(folder / "a.ts", "export const answer: number = 42;\n");
  const Words job = {compiler, "--noEmit", "--lib", "esnext,dom", folder / "a.ts"};
  record_program(Words{program_of(runtime)} + job);
  Stacks ours;
  Stacks theirs;
  for (int round = 0; round < 4; ++round) {
    // Node's samples stand for wall time, which differs while its compilers take the cores.
    const Recording recording = Recorder("run", Words{"--mode", "wall", "--", program_of(runtime), "--cpu-prof",
                                                      "--cpu-prof-dir", folder.path(), "--cpu-prof-name", "out"} +
                                                    job)
                                    .finish();
    // Node gives the collector's time to no function.
    for (const auto& [stack, weight] : recording.stacks.weights()) {
      if (stack.find("Heap::CollectGarbage") == std::string::npos) ours.add(stack, weight);
    }
    add_cpu_profile(folder / "out", theirs);
  }
  INFO(runtime);
  check_agreement(ours, theirs, "executeCommandLine",
                  {"createProgram", "parseSourceFile", "scan", "bindSourceFile", "checkSourceFile",
                   "checkInterfaceDeclaration", "checkTypeRelatedTo"});
}

TEST_CASE("compileall has the shares that py-spy finds", "[long]") {
  const std::string python = program_of(GENERATE("python-3.8", "python-3.11", "python-3.14"));
  const Scratch folder;
  const Words job = {
      python, "-X", "pycache_prefix=" + folder / "cache", "-m", "compileall", "-fq", "/usr/lib/python3.11"};
  // It only reads, so both can watch one run.
  Child target(job);
  target.wait_for_work(0.05);
  Child peer({downloaded("py-spy/bin/py-spy"), "record", "--nonblocking", "-r", "500", "-f", "raw", "-o",
              folder / "out", "-p", target.pid()});
  const Recording recording = record(target, {});
  peer.wait();
  INFO(python << recording.result.err << recording.stacks.digest());
  CHECK(recording.complete_share() >= 0.97);
  Stacks theirs;
  for (std::string line : split(read_file(folder / "out"), '\n')) {
    RE2::GlobalReplace(&line, R"( \([^;]*\))", "");
    std::string stack;
    int count = 0;
    // A name that changed while it was read can be anything.
    if (RE2::FullMatch(line, R"((.*) (\d+))", &stack, &count)) theirs.add(stack, count);
  }
  check_agreement(recording.stacks, theirs, "compile_file",
                  {"compile", "source_to_code", "_code_to_timestamp_pyc"});
}

}  // namespace
}  // namespace sampler::test
