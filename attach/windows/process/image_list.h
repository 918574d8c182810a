#pragma once

#include "attach/windows/process/windows_process.h"

namespace sampler::attach {

// The images of a process, and the generated code that its threads were seen in.
class ImageList {
 public:
  explicit ImageList(const WindowsProcess& process) : process_(process) {}

  // Keeps what it had if the list cannot be read, as while the process starts or after its exit.
  void read();
  // Adds the memory at `pc`, if that is code from no file.
  void note_code_at(std::uint64_t pc);

  const MemoryMap& map() const { return map_; }

 private:
  std::optional<Region> read_image(HMODULE module) const;

  const WindowsProcess& process_;
  MemoryMap map_;
};

}  // namespace sampler::attach
