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

void write_settings(const std::string& path, const std::string& framework, const std::string& version) {
  write_text(path, fmt::format(R"({{"runtimeOptions":{{"framework":{{"name":"{}","version":"{}.0.0"}},)"
                               R"("configProperties":{{"System.Globalization.Invariant":true}}}}}})",
                               framework, version));
}

}  // namespace

std::string dotnet_root(const std::string& runtime) { return downloaded(runtime + "/lib/dotnet"); }

std::string sdk_file(const std::string& runtime, const std::string& name) {
  return paths_in(dotnet_root(runtime) + "/sdk").at(0) + "/" + name;
}

Words csharp_compiler(const std::string& runtime) {
  if (is_mono(runtime)) {
    require_program("mcs", "mono-mcs");
    return {"mcs", "-d:MONO"};
  }
  const std::string root = dotnet_root(runtime);
  // .NET 6 knows no library for languages that is as new as the system's.
  Words command = {"env",
                   "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
                   root + "/dotnet",
                   sdk_file(runtime, "Roslyn/bincore/csc.dll"),
                   "-nologo",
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
  if (!is_mono(runtime))
    write_settings(draft / "shop.runtimeconfig.json", "Microsoft.NETCore.App", split(runtime, '-').at(1));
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

// The SDK has what compiles against ASP.NET Core, but not what runs it.
Words web_target(const std::string& version, const std::string& mode, const Scratch& scratch) {
  const std::string launcher = downloaded("aspnet-" + version + "/lib/dotnet/dotnet");
  const std::string pack = paths_in(dotnet_root("dotnet-" + version) + "/packs/Microsoft.AspNetCore.App.Ref").at(0);
  Words flags = {"-d:WEB"};
  for (const std::string& library : paths_in(paths_in(pack + "/ref").at(0), ".dll"))
    flags.push_back("-r:" + library);
  write_settings(scratch / "web.json", "Microsoft.AspNetCore.App", version);
  return {launcher, "exec", "--runtimeconfig", scratch / "web.json", build_managed("dotnet-" + version, flags),
          mode};
}

Words publish_managed(const std::string& runtime, const std::string& form, const Scratch& folder) {
  const std::string root = dotnet_root(runtime);
  const std::string library = sdk_file(runtime, "Microsoft.NET.HostModel.dll");
  const Scratch tool;
  output_of(csharp_compiler(runtime) +
            Words{"-r:" + library, "-out:" + tool / "Publish.dll", source_path("targets/Publish.cs")});
  fs::copy(library, tool.path());
  write_settings(tool / "Publish.runtimeconfig.json", "Microsoft.NETCore.App", split(runtime, '-').at(1));
  const std::string launchers =
      paths_in(root + "/packs/Microsoft.NETCore.App.Host.linux-x64").at(0) + "/runtimes/linux-x64/native";
  output_of(run_managed(runtime, tool / "Publish.dll") +
            Words{form, build_managed(runtime), paths_in(root + "/shared/Microsoft.NETCore.App").at(0), launchers,
                  folder.path()});
  return {"env", "DOTNET_ROOT=" + root, folder / "shop"};
}

}  // namespace sampler::test
