#pragma once

#include "unwind/runtimes/hotspot/chunks.h"

namespace sampler::unwind::hotspot {

// The VM thaws a virtual thread's frames a few at a time. The last of those returns to this stub, which thaws more.
struct ReturnBarrier {
  std::uint64_t pc = 0;
  std::uint64_t entry = 0;  // the field of a thread that points to the frame that called the virtual thread
};

// Copies the frames behind the barrier while the carrier is held, as they change each time that it returns or
// yields. The notes are the address of the entry frame, and then what `Chunks` copies.
class ChunkReader final : public attach::CaptureReader {
 public:
  ChunkReader(const Layout& vm, const LockLayout& layout, const Chunks& chunks, ReturnBarrier barrier)
      : list_(vm.threads),
        list_length_(vm.thread_list.length),
        list_items_(vm.thread_list.items),
        thread_object_(vm.thread.object),
        layout_(layout),
        chunks_(chunks),
        barrier_(barrier) {}

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) override;
  bool needs_stops() const override { return false; }

 private:
  bool has_stack(const attach::CapturedThread& thread, std::uint64_t record) const;
  std::uint64_t find_record(const attach::CapturedThread& thread);

  std::uint64_t list_;
  std::uint64_t list_length_;
  std::uint64_t list_items_;
  std::uint64_t thread_object_;
  LockLayout layout_;
  Chunks chunks_;
  ReturnBarrier barrier_;
  std::array<std::uint64_t, 1024> records_{};  // the last that was found, by a part of the thread's id
};

}  // namespace sampler::unwind::hotspot
