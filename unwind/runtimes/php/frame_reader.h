#pragma once

#include "unwind/runtimes/php/layout.h"
#include "unwind/runtimes/vm/batch.h"
#include "unwind/runtimes/vm/chain_reader.h"

namespace sampler::unwind::php {

// Notes the frames of the one thread that runs PHP. A frame's `code` is its function, and its `place` is its line.
class FrameReader final : public vm::ChainReader {
 public:
  FrameReader(const Layout& layout, int main_thread) : layout_(layout), main_thread_(main_thread) {}

  void identify(const attach::Process& process, std::span<vm::NotedFrame> frames) override;
  bool copy_name(const attach::Process& process, const vm::NotedFrame& frame, vm::NameCopy& copy) override;
  std::optional<std::uint32_t> line_of(const attach::Process& process, const vm::NotedFrame& frame) override;
  attach::CopyPlan copy_plan() const override;

 private:
  // The start of a `zend_execute_data`.
  struct CallFrame {
    std::uint64_t instruction = 0;
    std::array<std::uint64_t, 2> unused{};
    std::uint64_t function = 0;
    std::uint64_t self = 0;
    std::uint64_t flags = 0;
    std::uint64_t previous = 0;
  };

  std::optional<vm::NotedThread> follow(const attach::CapturedThread& thread) override;
  std::optional<CallFrame> frame_at(const attach::Process& process, std::uint64_t address);
  bool add_delegating(const attach::Process& process, std::uint64_t generator);
  void find_lines(const attach::Process& process, std::span<vm::NotedFrame> frames);
  bool flush(const attach::Process& process);

  Layout layout_;
  int main_thread_;
  vm::Batch<function_size> functions_;
  vm::Batch<marked_string_size> strings_;
  vm::Batch<4> lines_;

  // Of the reading that is under way.
  bool reads_ahead_ = true;  // the kernel's copy has the frames and nothing around them
  std::uint64_t window_start_ = 0;
  std::size_t window_size_ = 0;
  std::array<std::uint8_t, 4096 + sizeof(CallFrame)> window_{};
  std::array<vm::NotedFrame, vm::frames_at_once> waiting_{};
  std::size_t count_ = 0;
  std::uint64_t live_instruction_ = 0;  // of the newest frame, if a register has it
  bool has_ended_ = false;
};

}  // namespace sampler::unwind::php
