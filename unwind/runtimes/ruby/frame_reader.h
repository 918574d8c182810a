#pragma once

#include "unwind/runtimes/ruby/sequences.h"
#include "unwind/runtimes/ruby/threads.h"
#include "unwind/runtimes/vm/batch.h"
#include "unwind/runtimes/vm/chain_reader.h"

namespace sampler::unwind::ruby {

// Notes the frames of the fiber that a thread runs. A frame's `code` is its instruction sequence, or 0 for a method
// of C. Its `method` is the entry of the method that it runs or was written in, and its `place` is its pc.
class FrameReader final : public vm::ChainReader {
 public:
  explicit FrameReader(const Layout& layout) : layout_(layout) {}

  void identify(const attach::Process& process, std::span<vm::NotedFrame> frames) override;
  bool copy_name(const attach::Process& process, const vm::NotedFrame& frame, vm::NameCopy& copy) override;
  std::optional<std::uint32_t> line_of(const attach::Process& process, const vm::NotedFrame& frame) override;
  attach::CopyPlan copy_plan() const override;
  attach::CopyRoots roots_of(int inner_id) const override {
    const RubyThread& known = known_[static_cast<std::size_t>(inner_id) % known_.size()];
    return {known.id == inner_id ? known.address : 0};
  }

  // Only this is for another thread of ours too.
  ThreadIndex threads;

 private:
  // The start of an execution context, of which each fiber has one.
  struct Context {
    std::uint64_t stack = 0, stack_words = 0, newest_frame = 0, newest_tag = 0;
    std::array<std::uint64_t, 2> unused{};
    std::uint64_t thread = 0;
  };
  struct Found {
    ThreadStart start;
    Context context;
  };

  std::optional<vm::NotedThread> follow(const attach::CapturedThread& thread) override;
  std::optional<Found> confirm(const attach::CapturedThread& thread, std::uint64_t address) const;
  std::optional<Found> find(const attach::CapturedThread& thread);
  bool add_frames(const attach::Process& process, attach::Bytes copy);
  void find_methods(const attach::Process& process, std::span<vm::NotedFrame> frames);
  std::uint64_t mark_of_string(std::uint64_t address) const;

  static constexpr std::size_t largest_frame = 64;
  static constexpr std::size_t marked_letters = 48;
  static constexpr std::size_t environment_size = 24;
  static constexpr std::size_t object_size = 40;  // of sequences, method entries and their definitions

  Layout layout_;
  std::array<RubyThread, 256> known_{};
  std::array<std::uint8_t, vm::frames_at_once * largest_frame> copy_{};
  std::array<vm::NotedFrame, vm::frames_at_once> frames_{};
  vm::Batch<environment_size> environments_;
  vm::Batch<object_size> objects_;
  vm::Batch<96> bodies_;
  vm::Batch<string_size> strings_;
  vm::Batch<marked_letters> string_ends_;
};

}  // namespace sampler::unwind::ruby
