#pragma once

#include <map>

#include "symbols/address_range.h"
#include "unwind/runtimes/node/functions.h"

namespace sampler::unwind::node {

// A place in a script, and in which inlined call. Either is negative if there is none.
struct Position {
  std::int64_t offset = -1;
  std::int64_t inlining = -1;
};

// That of the code at `offset`, from one of V8's tables of positions.
Position position_at(attach::Bytes table, std::uint64_t offset);

// What one of V8's compilers has made.
struct CompiledCode : symbols::AddressRange {
  symbols::Tier tier = symbols::Tier::unknown;  // of what is no function, such as a regular expression
  std::shared_ptr<const Function> function;     // only optimised code says which it is

  struct Inlining {
    std::shared_ptr<const Function> function;
    Position call;
  };
  std::vector<Inlining> inlinings;
  std::vector<std::uint8_t> positions;

  // For optimised code: the functions that are running at `pc`, the innermost inlined one first.
  std::vector<symbols::SourceFrame> sources_at(std::uint64_t pc) const;

  std::uint64_t stream = 0;  // the object that holds the instructions
  std::uint64_t mark = 0;
  HeapEpoch epoch;
  std::uint64_t round = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> named;  // its user's notes, by pc
};

// Finds code by an address in it. Code is freed, and sometimes moved.
class CodeSpace {
 public:
  CodeSpace(const Heap& heap, Functions& functions) : heap_(heap), functions_(functions) {}

  // From now on each is checked once more.
  void start_round();

  // Null unless it is known what was there for `sample`. Valid until the next call.
  CompiledCode* find(std::uint64_t pc, const HeapEpoch& sample) {
    CompiledCode* compiled = find(pc);
    return compiled != nullptr && compiled->epoch.holds_for(sample) ? compiled : nullptr;
  }

 private:
  CompiledCode* find(std::uint64_t pc);
  std::uint64_t mark_now(std::uint64_t stream) const;
  std::uint64_t find_stream(std::uint64_t pc);
  std::optional<CompiledCode> read(std::uint64_t stream);
  bool read_optimised(std::uint64_t code, CompiledCode& compiled);

  const Heap& heap_;
  Functions& functions_;
  std::map<std::uint64_t, CompiledCode> known_;
  std::uint64_t stream_map_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t round_ = 1;
};

}  // namespace sampler::unwind::node
