#pragma once

#include "attach/target/process.h"
#include "symbols/byte_reader.h"

namespace sampler::test {

// Its memory starts at address 0, and it has no files.
class FakeProcess : public attach::Process {
 public:
  explicit FakeProcess(attach::Bytes memory) : memory_(memory) {}
  attach::ProcessId id() const override { return 1; }
  attach::FileBytes open_mapped_file(const attach::Region& /*region*/) const override { return {}; }
  attach::FileBytes open_own_file(const std::string& /*path*/) const override { return {}; }
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override { return {}; }
  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override {
    const attach::Bytes part = symbols::slice(memory_, address, into.size());
    return static_cast<std::size_t>(std::copy(part.begin(), part.end(), into.begin()) - into.begin());
  }

 private:
  attach::Bytes memory_;
};

}  // namespace sampler::test
