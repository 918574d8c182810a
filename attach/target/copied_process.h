#pragma once

#include "attach/target/process.h"

namespace sampler::attach {

// A process's memory as the kernel has copied it with one sample. What the copy lacks is read from the process as
// it is now, which also brings in a page that was out. Whatever is made of such a late read must be thrown away.
class CopiedProcess final : public Process {
 public:
  explicit CopiedProcess(const Process& live) : live_(live) {}

  // `pieces` has a `CopyPiece` before the bytes of each, and must outlive the reads that follow.
  void start(Bytes pieces);

  // As it is now, for what can be checked against a mark.
  const Process& live() const { return live_; }

  bool has_read_late() const { return was_late_; }
  void forget_late_reads() { was_late_ = false; }

  ProcessId id() const override { return live_.id(); }
  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override;
  FileBytes open_mapped_file(const Region& /*region*/) const override { return {}; }
  FileBytes open_own_file(const std::string& /*path*/) const override { return {}; }
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override { return {}; }

 private:
  struct Piece {
    std::uint64_t address = 0;
    Bytes bytes;

    std::uint64_t end() const { return address + bytes.size(); }
  };

  Bytes longest_from(std::uint64_t address) const;

  const Process& live_;
  std::vector<Piece> pieces_;  // by their addresses
  mutable bool was_late_ = false;
};

}  // namespace sampler::attach
