#include "tests/support/languages.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

const std::string debians_java = "/usr/lib/jvm/java-17-openjdk-amd64";

struct TestedRuntime {
  std::string name;
  bool runs_most_tests = false;
  std::string version = {};  // unless its name ends in that
};

// clang-format off
const std::vector<TestedRuntime> tested_runtimes = {
    {"java-8", true}, {"java-11"}, {"java-17"}, {"java-21"}, {"java-25", true},
    {"node", true, "20"}, {"node-22"}, {"node-24", true},
    {"python-3.8", true}, {"python-3.9"}, {"python-3.10"}, {"python-3.11", true}, {"python-shared", false, "3.11"},
    {"python-3.12"}, {"python-3.13"}, {"python-3.13t"}, {"python-3.14"}, {"python-3.14t", true}, {"python-3.15", true},
    {"ruby-3.1", true}, {"ruby-3.2"}, {"ruby-3.3"}, {"ruby-3.4"}, {"ruby-4.0", true},
    {"php-8.1"}, {"php-8.2", true}, {"php-8.5", true},
};
// clang-format on

std::vector<int> numbers_in(const std::string& version) {
  std::vector<int> numbers;
  for (const std::string& part : split(version, '.')) numbers.push_back(std::stoi(part));
  return numbers;
}

const TestedRuntime& tested(const std::string& runtime) {
  return tested_runtimes.at(std::ranges::find(tested_runtimes, runtime, &TestedRuntime::name) -
                            tested_runtimes.begin());
}

std::string build_bridge(const std::string& name, const Words& flags = {}) {
  return build_target("managed/" + name, Words{"-shared", "-fPIC"} + flags);
}

// Returns the folder of the classes.
std::string build_java(const std::string& name) {
  const std::string source = source_path("targets/managed/" + name + ".java");
  const std::string release = name == "Strands" ? "17" : "8";
  const fs::path folder =
      fmt::format(SAMPLER_BINARY_DIR "/targets/{:x}", std::hash<std::string>()(release + read_file(source)));
  if (!fs::exists(folder / (name + ".class")))
    output_of({java_tool("java-17", "javac"), "-Xlint:all", "-Werror", "--release", release, "-d", folder, source});
  return folder;
}

}  // namespace

Words all_runtimes_of(const Words& languages) {
  Words names;
  for (const TestedRuntime& runtime : tested_runtimes) {
    if (std::ranges::count(languages, split(runtime.name, '-').at(0)) > 0) names.push_back(runtime.name);
  }
  return names;
}

Words runtimes_of(const Words& languages) {
  const char* setting = std::getenv("SAMPLER_TEST_RUNTIMES");
  const Words wanted = split(setting != nullptr ? setting : "", ',');
  Words named = all_runtimes_of(languages);
  Words usual = named;
  std::erase_if(named, [&](const std::string& name) {
    return wanted != Words{"all"} && std::ranges::count(wanted, name) == 0;
  });
  std::erase_if(usual, [](const std::string& name) { return !tested(name).runs_most_tests; });
  return named.empty() ? usual : named;
}

bool is_at_least(const std::string& runtime, const std::string& version) {
  const std::string& own = tested(runtime).version;
  return numbers_in(own.empty() ? split(runtime, '-').at(1) : own) >= numbers_in(version);
}

std::string java_tool(const std::string& runtime, const std::string& tool) {
  if (runtime == "java-8") return downloaded("java-8/bin/" + tool);
  if (runtime != "java-17") return downloaded(runtime + "/lib/jvm/bin/" + tool);
  require_file(debians_java + "/bin/" + tool, "openjdk-17-jdk-headless");
  return debians_java + "/bin/" + tool;
}

std::string program_of(const std::string& runtime) {
  if (runtime.starts_with("java")) return java_tool(runtime, "java");
  if (runtime == "node") {
    require_program("node", "nodejs");
    const Words about = split(output_of({"node", "-p", "process.version + '\\n' + process.execPath"}), '\n');
    if (about.at(0) < "v20" || about.at(0) > "v25") leave_out("Node 20, 22 or 24 on the PATH");
    return about.at(1);
  }
  static const std::map<std::string, std::pair<std::string, std::string>> of_debian = {
      {"python-3.11", {"/usr/bin/python3.11", "python3.11"}},
      {"ruby-3.1", {"/usr/bin/ruby3.1", "ruby3.1"}},
      {"php-8.2", {"/usr/bin/php8.2", "php8.2-cli"}}};
  if (const auto found = of_debian.find(runtime); found != of_debian.end()) {
    require_file(found->second.first, found->second.second);
    return found->second.first;
  }
  if (runtime == "python-shared") {
    const std::string library = "/usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0";
    require_file(library, "libpython3.11");
    return build_target("managed/embedded_python.c", {"-Wl,--no-as-needed", library});
  }
  return downloaded(runtime + "/bin/" + split(runtime, '-').at(0));
}

Words jit_flags(const std::string& runtime, const std::string& mode) {
  if (runtime.starts_with("ruby")) return {"--yjit"};
  // The others have it built in, or load it by default.
  const Words cache = runtime == "php-8.1" ? Words{"-d", "zend_extension=opcache"} : Words();
  return cache + Words{"-d", "opcache.enable_cli=1",        "-d", "opcache.file_update_protection=0",
                       "-d", "opcache.jit_buffer_size=32M", "-d", "opcache.jit=" + mode};
}

Words java_target(const std::string& runtime, const std::string& name, const Words& flags) {
  return Words{program_of(runtime)} + flags + Words{"-cp", build_java(name), name};
}

Words shop_target(const std::string& runtime, const std::string& mode, const Words& flags) {
  const Words start = Words{program_of(runtime)} + flags;
  if (runtime.starts_with("java")) {
    const std::string classes = build_java("Shop");
    const Words headers = {"-I" + debians_java + "/include", "-I" + debians_java + "/include/linux"};
    return start + Words{"-cp", classes, "Shop", build_bridge("java_bridge.c", headers), mode};
  }
  if (runtime.starts_with("node")) {
    return start + Words{source_path("targets/managed/shop.js"),
                         build_bridge("node_bridge.c", {"-I" + downloaded("node-24/include/node")}), mode};
  }
  if (runtime.starts_with("ruby")) {
    // Its first function is found by the name of its file.
    const fs::path built = build_bridge("ruby_bridge.c");
    const fs::path bridge = built.parent_path() / "bridge.so";
    std::error_code exists;
    fs::create_hard_link(built, bridge, exists);
    return start + Words{source_path("targets/managed/shop.rb"), bridge, mode};
  }
  if (runtime.starts_with("php")) {
    if (runtime == "php-8.2") require_program("php-config8.2", "php8.2-dev");
    const std::string headers =
        output_of({runtime == "php-8.2" ? "php-config8.2" : downloaded(runtime + "/bin/php-config"), "--includes"});
    const std::string bridge = build_bridge("php_bridge.c", split(split(headers, '\n').at(0), ' '));
    return start + Words{"-d", "extension=" + bridge, source_path("targets/managed/shop.php"), mode};
  }
  return start + Words{source_path("targets/managed/shop.py"), build_bridge("bridge.c"), mode};
}

}  // namespace sampler::test
