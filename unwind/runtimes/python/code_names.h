#pragma once

#include <unordered_map>

#include "unwind/runtimes/python/code_objects.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::python {

// Turns the entries that a `FrameReader` has noted into named frames.
class CodeNames {
 public:
  CodeNames(const RuntimeContext& context, const Layout& layout) : context_(context), layout_(layout) {}

  // Keeps the copies of code objects that the reader has made.
  void learn(std::span<const std::uint64_t> copies);

  // `entries` are those of frames only.
  void append(std::span<const std::uint64_t> entries, Frames& frames);

  // None for a frame that the interpreter has only for its own use.
  std::optional<Frame> frame_of(std::uint64_t address, std::uint64_t place, std::uint64_t mark);
  // Null if it has been freed. It lasts until the next `learn`.
  const Code* code_at(std::uint64_t address, std::uint64_t mark);

 private:
  struct KnownCode {
    std::optional<Code> code;
    std::unordered_map<std::uint64_t, symbols::JitModule::MethodId> by_place;
  };

  KnownCode& find(std::uint64_t address, std::uint64_t mark);
  std::uint32_t line_of(const Code& code, std::uint64_t address, std::uint64_t place) const;
  std::optional<Code> read_late(std::uint64_t address, std::uint64_t mark);

  const RuntimeContext& context_;
  Layout layout_;
  CodeMarker marker_;
  std::vector<std::uint64_t> room_;
  std::unordered_map<std::uint64_t, KnownCode> codes_;  // by their marks
};

}  // namespace sampler::unwind::python
