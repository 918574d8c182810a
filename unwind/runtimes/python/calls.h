#pragma once

#include <optional>
#include <span>
#include <vector>

#include "symbols/address_range.h"

namespace sampler::unwind::python {

// The calls of the interpreter in one sample, which a walk takes as it passes them.
class Calls {
 public:
  using Entries = std::span<const std::uint64_t>;

  // Takes those of a `FrameReader`. The calls that it gives have only the entries of their frames.
  void start(Entries entries);

  // A call whose record lies in that native frame, which proves that its state is this thread's. A state that was
  // lent in the middle of a call has its newer calls on the borrower's stack, and its older ones on the lender's.
  std::optional<Entries> take_from(symbols::AddressRange frame);
  // The newest that is left, of the states that are surely this thread's.
  std::optional<Entries> take_next();

  // Forgets the states whose next call lies on another stack than this one.
  void keep_to(symbols::AddressRange stack);

  // Whether every call of the states that are surely this thread's was read, and has been taken.
  bool are_all_taken() const;

 private:
  struct State {
    Entries left;
    std::size_t call_size = 0;  // of the first call that is left
    bool is_truncated = false;
    bool is_sure = false;

    // UINT64_MAX if the entries were cut before it.
    std::uint64_t record() const;
    void measure_call();
    Entries take();
  };

  std::vector<State> states_;
};

}  // namespace sampler::unwind::python
