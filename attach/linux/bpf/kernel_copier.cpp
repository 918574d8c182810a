#include "attach/linux/bpf/kernel_copier.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <numeric>
#include <system_error>

#include "attach/base/byte_reader.h"
#include "attach/linux/bpf/copier_program.h"
#include "attach/linux/bpf/kernel_support.h"
#include "attach/linux/kernel/cpu.h"
#include "attach/linux/perf/sample_record.h"
#include "attach/linux/process/selection.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_waiting_copies = 32U << 20;  // in bytes

Error load_error(int error_number) {
  if (error_number == EPERM)
    return {"BPF is not allowed here", "run `sudo sampler ...`; a container needs --cap-add BPF --cap-add PERFMON"};
  return {"the kernel does not take sampler's BPF program: " + std::generic_category().message(error_number),
          "it needs a kernel with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF"};
}

CopierSettings copier_settings(double max_overhead) {
  struct stat own = {};
  if (!is_in_first_pid_namespace() && ::stat("/proc/self/ns/pid", &own) != 0) throw load_error(errno);
  // As the kernel numbers devices within itself.
  return {std::uint64_t{major(own.st_dev)} << 20 | minor(own.st_dev), own.st_ino,
          static_cast<std::uint64_t>(std::min(std::round(1 / max_overhead), 1e6)), slot_of_saved_register(reg::sp),
          slot_of_saved_register(reg::pc)};
}

// Joins those that lie closest. What is between them is then left to stops.
void limit_ranges(ProcessMemory::Ranges& ranges, std::size_t most) {
  if (ranges.size() <= most) return;
  std::vector<std::size_t> firsts(ranges.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  const auto gap_before = [&](std::size_t index) { return ranges[index].first - ranges[index - 1].second; };
  std::ranges::sort(firsts.begin() + 1, firsts.end(), std::greater(), gap_before);
  firsts.resize(most);
  std::ranges::sort(firsts);
  firsts.push_back(ranges.size());
  for (std::size_t index = 0; index < most; ++index)
    ranges[index] = {ranges[firsts[index]].first, ranges[firsts[index + 1] - 1].second};
  ranges.resize(most);
}

// The event's own copy may have been cut where nothing more is needed.
void extend(StackPiece& piece, Bytes rest) {
  const std::uint64_t start = start_of_rest(piece.address);
  if (rest.empty() || piece.end() < start) return;
  piece.bytes.resize(start - piece.address);
  piece.bytes.insert(piece.bytes.end(), rest.begin(), rest.end());
  piece.region_end = piece.end();
}

}  // namespace

KernelCopier::KernelCopier(double max_overhead)
    : object_(nullptr, bpf_object__close), ring_(nullptr, ring_buffer__free) {
  utsname system = {};
  ::uname(&system);
  if (const auto refusal = find_kernel_refusal(system.release, system.version)) throw Error(*refusal);
  load(max_overhead);
  program_ = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "sampler_copier"));
  processes_ = bpf_object__find_map_fd_by_name(object_.get(), "processes");
  threads_ = bpf_object__find_map_fd_by_name(object_.get(), "threads");
  const auto on_record = [](void* self, void* record, std::size_t size) {
    static_cast<KernelCopier*>(self)->keep({static_cast<const std::uint8_t*>(record), size});
    return 0;
  };
  ring_.reset(ring_buffer__new(bpf_object__find_map_fd_by_name(object_.get(), "copies"), on_record, this, nullptr));
  if (!ring_) throw load_error(errno);
}

std::optional<Error> KernelCopier::find_refusal() try {
  const KernelCopier trial(1);
  return std::nullopt;
} catch (const Error& refusal) {
  return refusal;
}

void KernelCopier::load(double max_overhead) {
  libbpf_set_print(nullptr);
  bpf_object* const opened = bpf_object__open_mem(copier_program().data(), copier_program().size(), nullptr);
  if (const long result = libbpf_get_error(opened); result != 0) throw load_error(static_cast<int>(-result));
  object_.reset(opened);
  const auto cpus = static_cast<unsigned>(std::max(::sysconf(_SC_NPROCESSORS_CONF), 1L));
  const auto map = [&](const char* name) { return bpf_object__find_map_by_name(object_.get(), name); };
  const CopierSettings settings = copier_settings(max_overhead);
  bpf_map__set_initial_value(map(".rodata"), &settings, sizeof settings);
  bpf_map__set_max_entries(map("workspaces"), cpus);
  ring_size_ = std::bit_floor(std::clamp(cpus, 2U, 16U)) << 20;
  bpf_map__set_max_entries(map("copies"), static_cast<std::uint32_t>(ring_size_));
  if (const int result = bpf_object__load(object_.get()); result != 0) throw load_error(-result);
}

bool KernelCopier::set_plan(ProcessId process, const CopyPlan& plan, ProcessMemory::Ranges devices) const {
  if (plan.links.size() > most_copy_links) return false;
  ProcessPlan packed = {.register_slot = slot_of_saved_register(plan.start_register.value_or(reg::sp))};
  const auto links = std::span(packed.links).first(plan.links.size());
  std::ranges::copy(plan.links, links.begin());
  std::ranges::stable_sort(links, {}, &CopyLink::from);
  for (std::uint64_t kind = 0; kind <= most_copy_kinds; ++kind)
    packed.first_link[kind] =
        static_cast<std::uint8_t>(std::ranges::lower_bound(links, kind, {}, &CopyLink::from) - links.begin());
  limit_ranges(devices, most_device_ranges);
  for (const auto& [start, end] : devices) packed.devices[packed.device_count++] = {start, end};
  return bpf_map_update_elem(processes_, &process, &packed, BPF_ANY) == 0;
}

bool KernelCopier::set_plan(ThreadId thread, const ThreadPlan& plan) const {
  return bpf_map_update_elem(threads_, &thread, &plan, BPF_ANY) == 0;
}

void KernelCopier::forget_process(ProcessId process) const { bpf_map_delete_elem(processes_, &process); }

void KernelCopier::forget_thread(ThreadId thread) const { bpf_map_delete_elem(threads_, &thread); }

void KernelCopier::keep(Bytes record) {
  const auto header = ByteReader(record).read<CopyHeader>();
  bytes_since_collection_ += record.size();
  if (waiting_bytes_ + record.size() > most_waiting_copies) return;
  waiting_bytes_ += record.size();
  const Bytes stack = slice(record, sizeof header, header.stack_size);
  const Bytes pieces = slice(record, sizeof header + stack.size());
  waiting_[static_cast<ThreadId>(header.thread)].push_back(
      {header, record.size(), {stack.begin(), stack.end()}, {pieces.begin(), pieces.end()}});
}

void KernelCopier::drop_before(Copies& copies, const Copies::iterator& end) {
  for (auto copy = copies.begin(); copy != end; ++copy) waiting_bytes_ -= copy->size;
  copies.erase(copies.begin(), end);
}

void KernelCopier::collect() {
  constexpr Duration longest_wait = 1s;
  ring_buffer__consume(ring_.get());
  const Time now = Clock::now();
  // Until the buffer would be a third full.
  const double fill =
      static_cast<double>(std::exchange(bytes_since_collection_, 0) + 1) / static_cast<double>(ring_size_);
  const auto until_third = std::chrono::duration<double>(now - std::exchange(last_collection_, now)) / (3 * fill);
  patience_ = std::chrono::duration_cast<Duration>(
      std::min<std::chrono::duration<double>>({until_third, 2 * patience_ + 1ms, longest_wait}));
  if (now < next_sweep_) return;
  next_sweep_ = now + longest_wait;
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    Copies& copies = entry->second;
    drop_before(copies, std::ranges::find(copies, false, &Copy::is_old));
    for (Copy& copy : copies) copy.is_old = true;
    entry = copies.empty() ? waiting_.erase(entry) : std::next(entry);
  }
}

// Some kernels take the sample's time before the program runs, and others after it.
std::optional<std::vector<std::uint8_t>> KernelCopier::take(ThreadId thread, Snapshot& sample, Duration tolerance) {
  ring_buffer__consume(ring_.get());
  const auto entry = waiting_.find(thread);
  if (entry == waiting_.end()) return std::nullopt;
  Copies& copies = entry->second;
  const auto distance = [&](const Copy& copy) {
    return std::max(from_kernel_time(copy.header.start_time) - sample.time,
                    sample.time - from_kernel_time(copy.header.end_time));
  };
  auto nearest = copies.begin();
  if (nearest == copies.end()) return std::nullopt;
  while (std::next(nearest) != copies.end() && distance(*std::next(nearest)) < distance(*nearest)) ++nearest;
  const bool is_its_own = distance(*nearest) <= tolerance && nearest->header.sp == sample.registers.sp() &&
                          nearest->header.pc == sample.registers.pc();
  const bool is_whole = is_its_own && nearest->header.is_cut_short == 0;
  if (is_whole) extend(sample.stack.front(), nearest->stack);
  std::vector<std::uint8_t> pieces = is_whole ? std::move(nearest->pieces) : std::vector<std::uint8_t>();
  drop_before(copies, is_its_own ? std::next(nearest) : nearest);
  if (!is_whole) return std::nullopt;
  return pieces;
}

}  // namespace sampler::attach
