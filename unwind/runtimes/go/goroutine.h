#pragma once

#include <functional>

#include "unwind/runtimes/go/layout.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::go {

// A copy of a `g`. Two differ if the goroutine has run between them, or its stack has moved.
struct Goroutine {
  enum class Status : std::uint8_t {
    runnable = 1,
    running = 2,
    syscall = 3,
    waiting = 4,
    copystack = 8,
    preempted = 9,
    leaked = 10,
    unused,
  };

  std::uint64_t address = 0;
  TaskId id = 0;
  Status status = Status::unused;
  std::uint8_t wait_reason = 0;
  std::uint8_t runs = 0;  // how often it has stopped running; it wraps
  std::uint64_t m = 0;
  std::uint64_t stack_start = 0;
  std::uint64_t stack_end = 0;
  // Where it goes on, if it is parked.
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;
  std::uint64_t link_register = 0;
  std::uint64_t go_pc = 0;
  std::uint64_t start_pc = 0;
  std::uint64_t first_sudog = 0;

  bool operator==(const Goroutine&) const = default;

  // It is alive, and on no thread.
  bool is_parked() const {
    return m == 0 && status != Status::unused && status != Status::running && status != Status::syscall;
  }
  bool is_waiting() const { return status == Status::waiting || status == Status::leaked; }
  // The bytes of stack that it uses. 0 if the copy was made while that moved.
  std::uint64_t depth() const { return sp >= stack_start && sp < stack_end ? stack_end - sp : 0; }
  // As Go's own dump has it.
  std::string_view state(const Layout& layout) const;
};

constexpr std::size_t most_goroutines = 2'000'000;

// The addresses of all records, used or not, in order. It stops after one more than `most_goroutines`.
std::vector<std::uint64_t> list_goroutines(const attach::Process& process, const Layout& layout);

std::vector<Goroutine> read_goroutines(const attach::Process& process, const Layout& layout,
                                       std::span<const std::uint64_t> addresses);

// Reads each batch just before it is used.
void for_each_batch(const attach::Process& process, const Layout& layout, std::span<const std::uint64_t> addresses,
                    const std::function<void(std::vector<Goroutine>)>& use);

// The goroutine of each thread that has one.
std::map<attach::ThreadId, TaskId> find_running(const attach::Process& process, const Layout& layout,
                                                std::span<const SeenThread> seen);

}  // namespace sampler::unwind::go
