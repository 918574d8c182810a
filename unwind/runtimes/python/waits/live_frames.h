#pragma once

#include "unwind/runtimes/python/code_names.h"
#include "unwind/runtimes/python/waits/heap.h"

namespace sampler::unwind::python {

// A frame of a blocked thread or of a suspended coroutine, where it lies in the target.
struct LiveFrame {
  std::uint64_t address = 0;
  std::uint64_t code = 0;
  std::uint64_t place = 0;  // see `place_in`
  std::uint64_t globals = 0;
  std::uint64_t mark = 0;  // of its code

  bool operator==(const LiveFrame&) const = default;
};

// Reads such frames and their variables, for one reading. Lists of frames are leaf first.
class LiveFrames {
 public:
  LiveFrames(Heap& heap, CodeNames& names) : heap_(heap), names_(names) {}

  // `frame` is a copy of what lies at `address`. It has no mark yet.
  LiveFrame parse(std::uint64_t address, attach::Bytes frame) const;
  void add_marks(std::span<LiveFrame> frames);
  // Without marks. `newest` is the word of a thread state that leads to its frames.
  std::vector<LiveFrame> of_thread(std::uint64_t newest, std::size_t most);

  // What follows is read afresh.
  void forget_memory();

  // One with no name if it cannot be read.
  const Code& code_of(const LiveFrame& frame);
  // "Lock.acquire", also where its code has only the last part of that, if the class is one of its globals.
  const std::string& qualified_name(const LiveFrame& frame);
  // "asyncio.locks"
  const std::string& module_of(const LiveFrame& frame);
  Frames name(std::span<const LiveFrame> frames);

  // 0 if the frame has no such variable.
  std::uint64_t local(const LiveFrame& frame, std::string_view variable);
  // All that its variables and operands may hold. A frame that runs does not say how many operands it has, so
  // some of these are stale.
  std::vector<std::uint64_t> slots(const LiveFrame& frame);

  // What the innermost few of these frames call the object: a global's name, "Account.lock" or a local's name.
  std::string variable_of(std::uint64_t object, std::span<const LiveFrame> frames);

 private:
  const Heap::Items& globals(const LiveFrame& frame);
  std::vector<std::uint64_t> variable_names(const LiveFrame& frame);
  std::vector<std::uint64_t> first_slots(const LiveFrame& frame, std::size_t count);
  Heap::Items locals(const LiveFrame& frame);
  std::string key_of(std::uint64_t object, const Heap::Items& items);

  Heap& heap_;
  CodeNames& names_;
  std::unique_ptr<CodeMarker> marker_ = std::make_unique<CodeMarker>();
  std::unordered_map<std::uint64_t, std::uint64_t> marks_;          // by the addresses of their code
  std::unordered_map<std::uint64_t, std::string> qualified_names_;  // by their marks
  Code unknown_code_;
  std::unordered_map<std::uint64_t, Heap::Items> globals_;
};

}  // namespace sampler::unwind::python
