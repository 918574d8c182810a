#pragma once

#include <map>

#include "symbols/address_range.h"
#include "unwind/runtimes/node/heap.h"

namespace sampler::unwind::node {

struct WasmFunction : symbols::AddressRange {
  std::string name;
};

// Finds WebAssembly's compiled functions. V8 publishes nothing of its records of them, so its maps and lists are
// known by what they point to.
class WasmCode {
 public:
  explicit WasmCode(const Heap& heap) : heap_(heap) {}

  // From now on each is checked once more.
  void start_round();

  // None unless it is known what was there for `sample`.
  std::optional<WasmFunction> find(std::uint64_t pc, const HeapEpoch& sample);

 private:
  struct Module {
    std::uint64_t mark = 0;  // a fingerprint; 0 if its bytes were not found
    HeapEpoch epoch;
    std::map<std::uint64_t, std::string> names;
    std::map<std::uint64_t, std::uint64_t> listed;  // records of code that are in no map yet, by their instructions
    std::map<std::uint64_t, std::pair<std::uint64_t, std::size_t>>
        lists;  // the start and size of each, as last read
  };
  struct Found {
    WasmFunction function;
    HeapEpoch epoch;
  };

  std::uint64_t node_at_or_below(std::uint64_t root, std::uint64_t key) const;
  std::vector<std::uint64_t> roots_in(std::uint64_t address, std::span<const std::uint64_t> words) const;
  std::uint64_t module_at(std::uint64_t pc);
  Module& read_module(std::uint64_t address, std::span<const std::uint64_t> words);
  void read_lists(std::uint64_t address, std::span<const std::uint64_t> words, Module& module) const;
  std::optional<Found> read(std::uint64_t pc);

  const Heap& heap_;
  std::map<std::uint64_t, Module> modules_;
  // Of this round.
  std::optional<std::vector<std::uint64_t>> roots_;
  std::map<std::uint64_t, std::optional<Found>> found_;  // by pc
};

}  // namespace sampler::unwind::node
