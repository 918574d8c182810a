#include "tests/support/managed.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

bool is_mono(const std::string& runtime) { return runtime.starts_with("mono"); }

Words paths_in(const fs::path& folder, const std::string& ending = "") {
  Words paths;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().string().ends_with(ending)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::string dotnet_root(const std::string& runtime) { return downloaded(runtime + "/lib/dotnet"); }

Words csharp_compiler(const std::string& runtime) {
  if (is_mono(runtime)) {
    require_program("mcs", "mono-mcs");
    return {"mcs", "-d:MONO"};
  }
  const std::string root = dotnet_root(runtime);
  Words command = {root + "/dotnet", paths_in(root + "/sdk").at(0) + "/Roslyn/bincore/csc.dll", "-nologo",
                   "-debug:portable"};
  const std::string pack = paths_in(root + "/packs/Microsoft.NETCore.App.Ref").at(0);
  for (const std::string& library : paths_in(paths_in(pack + "/ref").at(0), ".dll"))
    command.push_back("-r:" + library);
  return command;
}

std::string build_managed(const std::string& runtime, const Words& flags) {
  const Words sources = paths_in(source_path("targets/managed"), ".cs");
  const Words compile =
      csharp_compiler(runtime) + Words{"-unsafe", "-optimize+", "-warnaserror+"} + flags + sources;
  const std::string bridge = build_target("managed/bridge.c", {"-shared", "-fPIC"});
  std::string recipe = fmt::format("{} {}", fmt::join(compile, " "), bridge);
  for (const std::string& source : sources) recipe += read_file(source);
  const fs::path folder = fmt::format(SAMPLER_BINARY_DIR "/targets/{:x}", std::hash<std::string>()(recipe));
  const std::string name = is_mono(runtime) ? "shop.exe" : "shop.dll";
  if (fs::exists(folder)) return folder / name;

  const fs::path draft = fmt::format("{}-{}", folder.string(), ::getpid());
  fs::create_directories(draft);
  const Result result = run(compile + Words{"-out:" + (draft / name).string()});
  if (result.status != 0) throw std::runtime_error(result.out + result.err);
  fs::copy(bridge, draft / "libbridge.so");
  if (!is_mono(runtime)) {
    write_text(
        draft / "shop.runtimeconfig.json",
        fmt::format(R"({{"runtimeOptions":{{"framework":{{"name":"Microsoft.NETCore.App","version":"{}.0.0"}},)"
                    R"("configProperties":{{"System.Globalization.Invariant":true}}}}}})",
                    split(runtime, '-').at(1)));
  }
  // Another test may have been quicker.
  std::error_code ignored;
  fs::rename(draft, folder, ignored);
  return folder / name;
}

Words run_managed(const std::string& runtime, const std::string& assembly) {
  if (!is_mono(runtime)) return {dotnet_root(runtime) + "/dotnet", assembly};
  require_program(runtime, runtime == "mono" ? "mono-runtime" : "mono-runtime-boehm");
  return {runtime, assembly};
}

}  // namespace sampler::test
