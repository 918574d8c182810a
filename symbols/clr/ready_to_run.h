#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbols/clr/assembly.h"
#include "symbols/clr/code_source.h"

namespace sampler::symbols {

// Which method each precompiled function of a ReadyToRun assembly belongs to.
class ReadyToRun {
 public:
  struct Method {
    std::string type;  // as the runtime spells it
    std::string name;
    std::uint32_t row = 0;  // 0 if another assembly defines it
    std::uint32_t first_function = 0;
  };

  // `assembly` must outlive this.
  explicit ReadyToRun(const Assembly& assembly);

  // By its index among the runtime functions. A method's handlers follow it as functions of their own.
  std::optional<Method> method_of(std::size_t function) const;

  // Offsets count from the start of its first function. None in a format that is not known.
  std::vector<IlPlace> il_places(const Method& method) const;

  // Whether `address` is in the code through which a first call finds its target.
  bool is_thunk(std::uint64_t address) const { return thunks_.contains(address); }

 private:
  struct Entry {
    std::uint32_t start = 0;  // the function's index
    std::uint32_t row = 0;
    Bytes signature;  // of an instance of a generic method or type; else `row` says which
  };

  void add_definitions(Bytes array);
  void add_instances(Bytes table);

  const Assembly& assembly_;
  std::vector<Entry> entries_;
  AddressRange thunks_;
  Bytes debug_records_;
  std::uint16_t version_ = 0;
  bool is_whole_ = true;  // else a function might be taken for a handler of the one before
};

}  // namespace sampler::symbols
