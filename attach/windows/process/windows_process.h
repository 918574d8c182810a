#pragma once

#include "attach/target/process.h"
#include "attach/windows/process/win32.h"

namespace sampler::attach {

// Its handle keeps the id from going to another process.
class WindowsProcess final : public Process {
 public:
  // `first_thread` is for a process that was created suspended.
  WindowsProcess(ProcessId id, Handle handle, Handle first_thread = {});
  ~WindowsProcess() override { let_start(); }

  // Throws Error.
  static std::shared_ptr<WindowsProcess> open(ProcessId id);

  ProcessId id() const override { return id_; }
  HANDLE handle() const { return handle_.get(); }
  const std::string& name() const { return name_; }
  Duration created() const;

  // Resumes that thread, the first time.
  void let_start() const;

  // Throws Error unless its threads can be read and unwound.
  void check_is_x64() const;

  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override;
  FileBytes open_mapped_file(const Region& region) const override;
  FileBytes open_own_file(const std::string& path) const override;
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override { return {}; }
  bool is_alive() const override { return ::WaitForSingleObject(handle(), 0) == WAIT_TIMEOUT; }

 private:
  FileBytes copy_image(const Region& region) const;

  ProcessId id_;
  Handle handle_;
  mutable Handle first_thread_;
  std::string name_;
};

}  // namespace sampler::attach
