#include "tests/e2e/platforms/arm64_machine.h"

#include "tests/e2e/recording.h"

namespace sampler::test {

Arm64Machine::Arm64Machine(const std::string& guest) {
  require_program("qemu-system-aarch64", "qemu-system-arm");
  require_program("cpio", "cpio");
  const std::string package = built_package("linux-arm64.tar.gz");
  output_of({"cp", "-a", downloaded(guest + "/."), root_.path()});
  for (const std::string folder : {"dev", "lib", "proc", "tmp"})
    std::filesystem::create_directories(root_ / folder);
  output_of({"tar", "-xzf", package, "-C", root_.path(), "--strip-components=1", "--keep-directory-symlink"});
  std::filesystem::copy(source_path("arm64/init"), root_.path());
}

Arm64Machine::Results Arm64Machine::run(const std::string& script) const {
  std::filesystem::copy(source_path("arm64/" + script), root_ / "recordings.sh");
  const Scratch folder;
  test::run({"sh", "-c", "find . | cpio -o -H newc >$0", folder / "initrd"}, {root_.path()});
  // This CPU signs return addresses.
  const Result result =
      test::run(split("timeout 500 qemu-system-aarch64 -M virt -accel tcg -cpu max,pauth-impdef=on -smp 2 -m 2048 "
                      "-nic none -display none -monitor none -serial stdio -no-reboot",
                      ' ') +
                Words{"-kernel", downloaded("arm64/vmlinuz"), "-initrd", folder / "initrd", "-append",
                      "console=ttyAMA0 loglevel=0 panic=-1"});
  Results results;
  std::string name;
  for (std::string line : split(result.out, '\n')) {
    std::erase(line, '\r');
    if (line.starts_with("== ")) name = line.substr(3);
    results[name] += line.starts_with("== ") ? "" : line + "\n";
  }
  INFO(result.out << result.err);
  REQUIRE(results.contains("end"));
  return results;
}

}  // namespace sampler::test
