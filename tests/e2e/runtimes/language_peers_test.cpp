// Real programs in each language, beside what each runtime's own tool says.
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
      return stacks.weight(fmt::format("[;.#:]{};(.*;)?([^;]*[.#:])?{}(;|$)", root, function)) /
             stacks.weight("[;.#:]" + root + ";");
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

Stacks read_folded(const std::string& path) {
  Stacks stacks;
  for (const std::string& line : split(read_file(path), '\n')) {
    std::string stack;
    int count = 0;
    // A name that changed while py-spy read it can be anything.
    if (RE2::FullMatch(line, R"((.*) (\d+))", &stack, &count)) {
      RE2::GlobalReplace(&stack, R"( \([^;]*\))", "");
      stacks.add(stack, count);
    }
  }
  return stacks;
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
  check_agreement(recording.stacks, read_folded(folder / "out"), "compile_file",
                  {"compile", "source_to_code", "_code_to_timestamp_pyc"});
}

TEST_CASE("RDoc has the shares of Ruby's own backtraces", "[long]") {
  const std::string runtime = each_ruby();
  // Its HTML would be compressed, and Ruby's zlib fails if a signal comes meanwhile.
  const Words flags = GENERATE_REF(Words(), jit_flags(runtime));
  const Scratch folder;
  const Recording recording =
      record_program(Words{"env", "BACKTRACES=" + folder / "out", program_of(runtime)} + flags +
                     Words{"-r", source_path("targets/managed/backtraces.rb"), "-e",
                           "require 'rdoc/rdoc'; RDoc::RDoc.new.document(ARGV)", "--", "-q", "--ri", "-o",
                           folder / "pages", "/usr/lib/ruby/3.1.0/net", "/usr/lib/ruby/3.1.0/irb"});
  Stacks ours;
  for (const auto& [stack, weight] : recording.stacks.weights()) {
    if (stack.find("backtraces.rb") == std::string::npos) ours.add(stack, weight);
  }
  INFO(runtime << flags.size());
  check_agreement(ours, read_folded(folder / "out"), "document", {"parse_files", "generate", "save", "parse"});
}

TEST_CASE("DokuWiki under FPM is complete, and has the shares that Excimer finds", "[auto]") {
  require_root();
  require_file("/usr/share/dokuwiki/doku.php", "dokuwiki");
  require_file("/usr/sbin/php-fpm8.2", "php8.2-fpm");
  require_file("/etc/php/8.2/mods-available/excimer.ini", "php-excimer");
  const Words settings =
      GENERATE(Words{"opcache.enable=0"}, Words{"opcache.jit=tracing", "opcache.jit_buffer_size=64M"});
  const Scratch folder;
  const Target target(Words{program_of("python-3.11"), source_path("targets/managed/wiki.py"), folder.path()} +
                      settings);
  write_text(folder / "profile", "");
  // Excimer's samples stand for wall time.
  const Recording recording = record(target, {"--children", "--mode", "wall", "--thread", "^php-fpm", "-d", "3"});
  const Stacks& stacks = recording.stacks;
  INFO(settings.front() << recording.result.err << stacks.digest());
  // Excimer starts a thread for each of its samples.
  const double in_requests =
      stacks.weight("doku.php|execute_ex|^\\[incomplete") - stacks.weight("^\\[incomplete\\];clone");
  CHECK(stacks.weight("^[^\\[].*;\\{main\\} doku.php") >= 0.97 * in_requests);
  CHECK(stacks.weight("\\[(anonymous code|freed)") <= 0.01 * stacks.weight("doku.php"));
  // Either tool's name for the outermost frame ends in `.php`.
  check_agreement(stacks, read_folded(folder / "profile"), "php",
                  {"act_dispatch", "pageinfo", "p_get_instructions", "p_render", "optimize_regexp_list"});
}

}  // namespace
}  // namespace sampler::test
