#pragma once

#include "attach/target/growing_file.h"
#include "symbols/jit/code_table.h"
#include "symbols/jit/jit_map.h"
#include "unwind/code_rules.h"
#include "unwind/runtimes/code_copy.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

// The code that one perf map or jitdump has told of so far.
class FollowedMap {
 public:
  // Past the first of these, code that is not mapped is left out. At the second, the older half is.
  static constexpr std::size_t many_entries = 100'000;
  static constexpr std::size_t most_entries = 300'000;

  // What is kept only of code that was sampled.
  struct Use {
    std::optional<CodeCopy> copy;
    std::optional<CodeRules> rules;
    std::optional<symbols::JitModule::MethodId> method;
  };
  struct Code {
    std::string name;
    std::shared_ptr<const symbols::JitDetails> details;
    std::uint64_t number = 0;  // in the order of the file
    std::unique_ptr<Use> use;
  };
  using Entry = symbols::CodeTable<Code>::Entry;
  using MakeReader = std::unique_ptr<symbols::JitMapReader> (*)();

  FollowedMap(std::unique_ptr<attach::GrowingFile> file, MakeReader make_reader)
      : file_(std::move(file)), make_reader_(make_reader), reader_(make_reader()) {}

  // False if there was nothing new.
  bool catch_up(const symbols::AddressSpace& space);

  // Null if there was none, or if it is not known which of two it was.
  Entry* find(std::uint64_t address, attach::Time time) { return table_.find(address, time); }

  std::uint64_t take_rejected() { return std::exchange(reader_->rejected, 0); }
  bool has_dropped_code() const { return has_dropped_code_; }

 private:
  void add(const symbols::JitRecord& record, attach::Time now, bool is_doubtful);
  bool end_doubts();

  std::unique_ptr<attach::GrowingFile> file_;
  MakeReader make_reader_;
  std::unique_ptr<symbols::JitMapReader> reader_;
  std::string pending_;
  symbols::CodeTable<Code> table_;
  attach::Time last_look_ = attach::Time::min();
  bool has_been_rewritten_ = false;
  bool has_read_ = false;
  // What a file had that was empty when first seen. It may be written late, or have been caught as it was
  // rewritten.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> doubtful_;  // starts and numbers
  attach::Time doubts_end_;
  attach::Time next_sweep_;
  std::uint64_t count_ = 0;
  bool has_dropped_code_ = false;
};

}  // namespace sampler::unwind
