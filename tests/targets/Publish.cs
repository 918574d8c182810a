// `Publish FORM ASSEMBLY RUNTIME LAUNCHERS FOLDER` ships a program as `dotnet publish` would, with the SDK's own library.
// That command itself needs packages from a feed.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

static class Publish {
  static void Main(string[] arguments) {
    string form = arguments[0], assembly = arguments[1], runtime = arguments[2], launchers = arguments[3];
    string name = Path.GetFileNameWithoutExtension(assembly), output = arguments[4];
    bool isBundle = form.Contains("single-file"), hasRuntime = !form.Contains("framework-dependent");
    string folder = isBundle ? Path.Combine(output, "parts") : output;
    Directory.CreateDirectory(folder);
    foreach (string file in Directory.GetFiles(Path.GetDirectoryName(assembly))) {
      bool isBundled = file.EndsWith(".dll") || file.EndsWith(".json");
      File.Copy(file, Path.Combine(isBundled ? folder : output, Path.GetFileName(file)));
    }
    if (hasRuntime) {
      var files = Directory.GetFiles(runtime, isBundle ? "*.dll" : "*").Where(file => !file.EndsWith(".json"));
      if (!isBundle) files = files.Concat(Directory.GetFiles(runtime + "/../../../host", "*.so", SearchOption.AllDirectories));
      foreach (string file in files) File.Copy(file, Path.Combine(folder, Path.GetFileName(file)));
      File.WriteAllText(Path.Combine(folder, name + ".runtimeconfig.json"),
                        "{\"runtimeOptions\":{\"configProperties\":{\"System.Globalization.Invariant\":true}}}");
    }
    string launcher = Path.Combine(launchers, isBundle && hasRuntime ? "singlefilehost" : "apphost");
    HostWriter.CreateAppHost(launcher, Path.Combine(folder, name), name + ".dll");
    if (!isBundle) return;
    var options = form.Contains("compressed") ? BundleOptions.EnableCompression : BundleOptions.None;
    new Bundler(name, output, options, OSPlatform.Linux, Architecture.X64, new Version(Environment.Version.Major, 0))
        .GenerateBundle(Directory.GetFiles(folder).Select(file => new FileSpec(file, Path.GetFileName(file))).ToList());
    Directory.Delete(folder, true);
  }
}
