#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "attach/base/clock.h"
#include "attach/target/memory_map.h"
#include "attach/target/thread.h"

// The text formats of /proc. Pure functions; only the last five allocate.
namespace sampler::attach {

template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Removes the first blank-separated word, or the first line, from `text` and returns it.
std::string_view take_word(std::string_view& text);
std::string_view take_line(std::string_view& text);

// The value after "key:" in a file such as `status` or `fdinfo`; empty if there is none.
std::string_view field_of(std::string_view text, std::string_view key);

// Of a field such as "VmData: 2048 kB"; 0 if there is none.
std::uint64_t bytes_in_field(std::string_view text, std::string_view key);

// The path in a `cgroup` file for a controller of version 1, or for "", which is version 2.
std::optional<std::string_view> cgroup_path(std::string_view text, std::string_view controller);

struct TaskStat {
  std::string_view name;  // points into the parsed text
  ThreadState state = ThreadState::running;
  ProcessId parent = 0;
  bool kernel_thread = false;
  bool is_main_thread = false;
  bool is_kernel_worker = false;  // a thread of the process that never leaves the kernel
  bool has_not_called_exec = false;
  bool is_dying = false;  // of a signal; a stop would cut its core dump short
  bool is_exiting = false;
  bool is_32_bit = false;
  Duration user_cpu{};
  Duration system_cpu{};
  Duration children_cpu{};
  Duration started{};  // since the machine did
  int core = -1;       // on which it runs, or last ran
  int policy = 0;      // the scheduler's
};
std::optional<TaskStat> parse_stat(std::string_view text);

constexpr Duration longest_kernel_tick = std::chrono::milliseconds(10);

struct SchedStat {
  Duration ran{};     // exact only while the thread is off its core; else as of the kernel's last tick
  Duration queued{};  // waiting for a core, as of when it last got one
  std::uint64_t timeslices = 0;

  bool operator==(const SchedStat&) const = default;
};
std::optional<SchedStat> parse_schedstat(std::string_view text);

// A thread that is off its core, as the `syscall` file shows it.
struct BlockedCall {
  long number = -1;  // negative if it is blocked elsewhere, as in a page fault
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;

  bool operator==(const BlockedCall&) const = default;
};
// None if the thread is running.
std::optional<BlockedCall> parse_syscall(std::string_view text);

// That of the monotonic clock in `timens_offsets`.
Duration parse_clock_offset(std::string_view text);

// "0-3,8"
std::vector<int> parse_cpu_list(std::string_view text);

// Gives a region its path, as the kernel spells that.
void name_region(Region& region, std::string_view path, bool is_shared);

MemoryMap parse_maps(std::string_view text);
// Continues `map` with whole lines.
void parse_more_maps(std::string_view text, MemoryMap& map);

// The functions in the `stack` file, leaf first.
std::vector<std::string> parse_kernel_stack(std::string_view text);

}  // namespace sampler::attach
