#include "attach/linux/kernel/proc_formats.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <string>

namespace sampler::attach {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t length = std::min(text.find(separator), text.size());
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return taken;
}

void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
}

std::uint64_t hex(std::string_view text) { return parse_number<std::uint64_t>(text, 16).value_or(0); }

ThreadState state_from_letter(char letter) {
  switch (letter) {
    case 'R': return ThreadState::running;
    case 'D': return ThreadState::disk_wait;
    case 'T':
    case 't': return ThreadState::stopped;
    case 'Z':
    case 'X': return ThreadState::exited;
    default: return ThreadState::sleeping;
  }
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  std::string_view word = take_until(text, ' ');
  if (word.ends_with('\n')) word.remove_suffix(1);
  return word;
}

std::string_view take_line(std::string_view& text) { return take_until(text, '\n'); }

std::string_view field_of(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (take_until(line, ':') != key) continue;
    skip_blanks(line);
    return line;
  }
  return {};
}

std::uint64_t bytes_in_field(std::string_view text, std::string_view key) {
  std::string_view words = field_of(text, key);
  return parse_number<std::uint64_t>(take_word(words)).value_or(0) << 10;
}

// "4:cpu,cpuacct:/docker/1f2e"
std::optional<std::string_view> cgroup_path(std::string_view text, std::string_view controller) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    take_until(line, ':');
    std::string_view controllers = take_until(line, ':');
    do {
      if (take_until(controllers, ',') == controller) return line;
    } while (!controllers.empty());
  }
  return std::nullopt;
}

std::optional<TaskStat> parse_stat(std::string_view text) {
  // The name may hold anything, ')' too, but no later field does.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  TaskStat stat;
  stat.name = text.substr(open + 1, close - open - 1);
  text.remove_prefix(close + 1);

  // Numbered as in proc(5).
  constexpr std::uint64_t nanoseconds_per_tick = 10'000'000;
  enum Field {
    state = 3,
    parent,
    flags = 9,
    user = 14,
    system,
    children_user,
    children_system,
    started = 22,
    stack_start = 28,
    exit_signal = 38,
    processor,
    policy = 41
  };
  std::array<std::string_view, policy + 1> fields;
  for (int number = state; number <= policy; ++number) fields[number] = take_word(text);
  if (fields[state].empty() || fields[children_system].empty()) return std::nullopt;
  const auto number = [&](Field field) { return parse_number<std::uint64_t>(fields[field]).value_or(0); };

  constexpr std::uint64_t kernel_thread_flag = 0x200000;
  constexpr std::uint64_t exiting_flag = 0x4;
  constexpr std::uint64_t io_worker_flag = 0x10;
  constexpr std::uint64_t user_worker_flag = 0x4000;
  constexpr std::uint64_t forked_without_exec_flag = 0x40;
  constexpr std::uint64_t dumping_or_signalled_flags = 0x600;
  stat.state = state_from_letter(fields[state].front());
  stat.parent = static_cast<ProcessId>(number(parent));
  stat.core = static_cast<int>(number(processor));
  stat.kernel_thread = (number(flags) & kernel_thread_flag) != 0;
  stat.is_main_thread = fields[exit_signal] != "-1";
  stat.is_kernel_worker = (number(flags) & (io_worker_flag | user_worker_flag)) != 0;
  stat.has_not_called_exec = (number(flags) & forked_without_exec_flag) != 0;
  stat.is_exiting = (number(flags) & exiting_flag) != 0;
  stat.is_dying = (number(flags) & dumping_or_signalled_flags) != 0;
  // The kernel puts the first stack at the top of the address space.
  stat.is_32_bit = number(stack_start) != 0 && number(stack_start) <= UINT32_MAX;
  stat.user_cpu = Duration(number(user) * nanoseconds_per_tick);
  stat.system_cpu = Duration(number(system) * nanoseconds_per_tick);
  stat.policy = static_cast<int>(number(policy));
  stat.children_cpu = Duration((number(children_user) + number(children_system)) * nanoseconds_per_tick);
  stat.started = Duration(number(started) * nanoseconds_per_tick);
  return stat;
}

std::optional<SchedStat> parse_schedstat(std::string_view text) {
  const auto ran = parse_number<Duration::rep>(take_word(text));
  const auto queued = parse_number<Duration::rep>(take_word(text));
  const auto timeslices = parse_number<std::uint64_t>(take_word(text));
  if (!ran || !queued || !timeslices) return std::nullopt;
  return SchedStat{Duration(*ran), Duration(*queued), *timeslices};
}

std::optional<BlockedCall> parse_syscall(std::string_view text) {
  const auto number = parse_number<long>(take_word(text));
  if (!number) return std::nullopt;
  BlockedCall call;
  call.number = *number;
  if (call.number >= 0) {
    for (std::uint64_t& argument : call.arguments) argument = hex(take_word(text));
  }
  call.sp = hex(take_word(text));
  call.pc = hex(take_word(text));
  return call.sp != 0 ? std::optional(call) : std::nullopt;
}

// "monotonic 172800 0"
Duration parse_clock_offset(std::string_view text) {
  if (take_word(text) != "monotonic") return {};
  std::string_view line = take_line(text);
  const std::chrono::seconds whole(parse_number<Duration::rep>(take_word(line)).value_or(0));
  return whole + Duration(parse_number<Duration::rep>(take_word(line)).value_or(0));
}

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (std::string_view list = take_line(text); !list.empty();) {
    std::string_view range = take_until(list, ',');
    const auto first = parse_number<std::uint16_t>(take_until(range, '-'));
    const auto last = range.empty() ? first : parse_number<std::uint16_t>(range);
    if (!first || !last) return {};
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

void name_region(Region& region, std::string_view path, bool is_shared) {
  constexpr std::string_view deleted_mark = " (deleted)";
  constexpr std::string_view escaped_newline = "\\012";
  region.deleted = path.ends_with(deleted_mark);
  region.path = path.substr(0, path.size() - (region.deleted ? deleted_mark.size() : 0));
  for (std::size_t at = 0; (at = region.path.find(escaped_newline, at)) != std::string::npos;) {
    region.path.replace(at, escaped_newline.size(), 1, '\n');
  }
  region.is_shared_data = is_shared && !region.executable;
  // A JIT that may not write where it runs maps a nameless file twice. A loader's mappings are private.
  if (region.executable && region.deleted && is_shared)
    region = {.start = region.start,
              .end = region.end,
              .readable = region.readable,
              .executable = true,
              .is_shared_code = true};
}

MemoryMap parse_maps(std::string_view text) {
  MemoryMap map;
  parse_more_maps(text, map);
  return map;
}

void parse_more_maps(std::string_view text, MemoryMap& map) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    Region region;
    region.start = hex(take_until(line, '-'));
    region.end = hex(take_word(line));
    const std::string_view permissions = take_word(line);
    region.file_offset = hex(take_word(line));
    const auto major_number = static_cast<unsigned>(hex(take_until(line, ':')));
    region.device = makedev(major_number, static_cast<unsigned>(hex(take_word(line))));
    region.inode = parse_number<std::uint64_t>(take_word(line)).value_or(0);
    skip_blanks(line);
    if (permissions.size() < 3 || region.end <= region.start) continue;
    region.readable = permissions[0] == 'r';
    region.executable = permissions[2] == 'x';
    name_region(region, line, permissions.ends_with('s'));
    // The file is read a page at a time, so a map that changes meanwhile can show an address twice. The later wins.
    while (!map.empty() && map.back().end > region.start) map.pop_back();
    map.push_back(std::move(region));
  }
}

// "[<0>] pipe_read+0x29e/0x3a0"
std::vector<std::string> parse_kernel_stack(std::string_view text) {
  std::vector<std::string> functions;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    take_word(line);
    const std::string_view place = take_word(line);
    if (!place.empty()) functions.emplace_back(place.substr(0, place.find('+')));
  }
  return functions;
}

}  // namespace sampler::attach
