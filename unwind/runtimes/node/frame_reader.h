#pragma once

#include <array>

#include "unwind/runtimes/node/deoptimiser.h"
#include "unwind/runtimes/node/functions.h"

namespace sampler::unwind::node {

// Below rbp in a frame of V8's.
constexpr std::uint64_t context_or_type_slot = 8;
constexpr std::uint64_t function_slot = 16;
constexpr std::uint64_t argument_count_slot = 24;
constexpr std::uint64_t bytecodes_slot = 32;
constexpr std::uint64_t bytecode_offset_slot = 40;

// Notes which function each JavaScript frame of a held thread has, as the collector soon moves those. The notes are
// a header, and then entries in the order of their addresses.
class FrameReader final : public attach::CaptureReader {
 public:
  enum Header : std::uint8_t {
    collection_counter,
    era,
    deoptimiser_sp,
    deoptimised_fp,
    callers_sp,
    callers_fp,
    callers_pc,
    header_size
  };
  enum Entry : std::uint8_t { frame, shared, mark, name_hash, entry_size };

  explicit FrameReader(const Layout& layout) : layout_(layout) {}

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) override;
  attach::CopyPlan copy_plan() const override;

  DeoptimiserFinder deoptimiser;

 private:
  static constexpr std::size_t most_at_once = 256;

  void resolve(const attach::Process& process, std::span<std::uint64_t> entries, std::size_t count);
  void hash_names(const attach::CapturedThread& thread, std::span<std::uint64_t> entries);
  std::uint64_t find_counter(const attach::CapturedThread& thread, std::span<const std::uint64_t> entries);

  Layout layout_;
  std::array<std::uint64_t, most_at_once> addresses_{};
  std::array<std::uint64_t, most_at_once> shared_{};
  std::array<std::uint64_t, most_at_once> script_ids_{};
  std::array<std::uint8_t, most_at_once * shared_size> contents_{};

  struct HashedName {
    std::uint64_t mark = 0;
    std::uint64_t hash = 0;
  };
  std::array<HashedName, 4096> hashed_{};  // by mark

  struct KnownCounter {
    int thread = 0;
    std::uint64_t function = 0;
    std::uint64_t address = 0;
  };
  std::array<KnownCounter, 64> counters_{};  // by thread
};

}  // namespace sampler::unwind::node
