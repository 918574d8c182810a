#pragma once

#include <map>

#include "tests/support/toolchain.h"

namespace sampler::test {

// A real arm64 kernel under QEMU, with the package installed. tests/arm64/init is what runs there.
class Arm64Machine {
 public:
  using Results = std::map<std::string, std::string>;

  // `guest` is a downloaded folder, from which its files are copied.
  explicit Arm64Machine(const std::string& guest);

  const Scratch& root() const { return root_; }

  // Boots it, and returns what that script of tests/arm64 has printed under each name.
  Results run(const std::string& script) const;

 private:
  Scratch root_;
};

}  // namespace sampler::test
