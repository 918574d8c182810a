#pragma once

#include <vector>

#include "unwind/runtimes/code_copies.h"
#include "unwind/runtimes/vm/name_copy.h"

// What is common to the virtual machines that keep a chain of their own frames, with C functions among them, and
// flag the frame for which their main loop was called: Ruby's and PHP's.
namespace sampler::unwind::vm {

struct NotedFrame {
  std::uint64_t code = 0;  // the reader's own: what leads to its name
  std::uint64_t method = 0;
  std::uint64_t place = 0;       // and to its line; 0 if that is not known
  std::uint64_t mark = 0;        // a fingerprint of its name; 0 if what is there is no function
  std::uint64_t c_function = 0;  // its address, if it is one
  std::uint64_t begins_call = 0;
};

// What the notes begin with. The frames follow, leaf first.
struct NotedThread {
  enum Flag : std::uint8_t { is_truncated = 1, knows_lock = 2, holds_lock = 4, is_collecting = 8 };

  std::uint64_t flags = 0;
  std::uint64_t context = 0;   // the VM's record of the thread
  std::uint64_t on_stack = 0;  // an address on the C stack that runs these frames, if one is known
};

// Leaves both empty if there are no notes.
void unpack(std::span<const std::uint64_t> notes, NotedThread& thread, std::vector<NotedFrame>& frames);

// Each object serves one thread of ours, and allocates nothing after it has been made.
class ChainReader : public attach::CaptureReader {
 public:
  static constexpr std::size_t most_frames = 20'000;

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) final;

  // From their `code` and `method`, sets the `mark` and `c_function` of at most `frames_at_once` frames.
  virtual void identify(const attach::Process& process, std::span<NotedFrame> frames) = 0;
  // False if it has no name.
  virtual bool copy_name(const attach::Process& process, const NotedFrame& frame, NameCopy& copy) = 0;
  // None if its function has been freed.
  virtual std::optional<std::uint32_t> line_of(const attach::Process& process, const NotedFrame& frame) = 0;

  // Whether the frame's function is still where it was.
  bool is_still_there(const attach::Process& process, NotedFrame frame);

  CodeCopies copies;

 protected:
  // Takes identified frames, from the leaf on. False once there are too many.
  bool add(const attach::Process& process, std::span<const NotedFrame> frames);

 private:
  // Calls `add`. None if the thread runs no code of this VM.
  virtual std::optional<NotedThread> follow(const attach::CapturedThread& thread) = 0;
  void hand_over_name(const attach::Process& process, const NotedFrame& frame);

  std::span<std::uint64_t> room_;
  const attach::CopiedProcess* kernel_copy_ = nullptr;
  int copies_left_ = 0;
  NameCopy name_;
};

}  // namespace sampler::unwind::vm
