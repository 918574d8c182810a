#pragma once

#include <memory>

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// A program that is known only from the records of perf events, and has probably exited. Its files are opened
// through the root of a relative.
class RecordedProcess final : public Process, public std::enable_shared_from_this<RecordedProcess> {
 public:
  // It still had its files at `last_seen`. `relative` may be null.
  RecordedProcess(ProcessId id, std::shared_ptr<const LinuxProcess> relative, Time last_seen)
      : id_(id), relative_(std::move(relative)), last_seen_(last_seen) {}

  ProcessId id() const override { return id_; }
  bool can_be_read() const override { return false; }
  std::size_t read_memory(std::uint64_t /*address*/, std::span<std::uint8_t> /*into*/) const override { return 0; }
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override {
    return std::nullopt;
  }
  FileBytes open_mapped_file(const Region& region) const override;
  FileBytes open_own_file(const std::string& path) const override;

 private:
  FileBytes find_mapped_file(const Region& region) const;
  FileBytes map_if_same(const Region& region, const UniqueFd& candidate) const;

  ProcessId id_;
  std::shared_ptr<const LinuxProcess> relative_;
  Time last_seen_;
};

}  // namespace sampler::attach
