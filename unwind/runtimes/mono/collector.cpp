#include "unwind/runtimes/mono/collector.h"

#include "symbols/byte_reader.h"

namespace sampler::unwind::mono {

Collector::Collector(const attach::Process& process, const symbols::MappedCode& runtime)
    : process_(process), runtime_(runtime) {
  const attach::Bytes texts = runtime.module->section(".rodata");
  const bool is_sgen =
      std::string_view(reinterpret_cast<const char*>(texts.data()), texts.size()).find("SGen worker") !=
      std::string_view::npos;
  (is_sgen ? counters_ : boehms_counter_) = Exports(runtime).variable("mono_gc_collection_count").value_or(0);
}

Collector::Quiet Collector::look() {
  const auto minor = is_known() ? process_.read_value<std::uint32_t>(counters_) : 0;
  const auto major = process_.read_value<std::uint32_t>(is_known() ? counters_ + 4 : boehms_counter_);
  if (minor && major) {
    of_any_.note(std::uint64_t{*minor} + *major);
    of_major_.note(*major);
  } else if (process_.is_alive()) {
    of_any_.interrupt();
    of_major_.interrupt();
  }
  return {of_any_.start(), of_major_.start()};
}

void Collector::read_counters() {
  const auto counters = is_known() ? process_.read_value<Counters>(counters_) : std::nullopt;
  if (!counters) return;
  latest_ = *counters;
  if (reported_) return;
  reported_ = latest_;
  reported_at_ = attach::Clock::now();
}

void Collector::add_to(RuntimeReport& report) {
  using namespace std::chrono_literals;
  if (!reported_) return;
  const attach::Time now = attach::Clock::now();
  // A collection that was under way counts whole.
  const auto most_units = static_cast<std::uint64_t>((now - std::exchange(reported_at_, now) + 1min) / 100ns);
  report.knows_collections = true;
  for (std::size_t generation = 0; generation < latest_.counts.size(); ++generation) {
    report.collections[generation] += latest_.counts[generation] - reported_->counts[generation];
    const std::uint64_t units = latest_.times[generation] - reported_->times[generation];
    if (units <= most_units) report.paused += 100ns * static_cast<std::int64_t>(units);
  }
  reported_ = latest_;
}

Collector::Role Collector::role_at(std::uint64_t offset) {
  if (const auto known = roles_.find(offset); known != roles_.end()) return known->second;
  const auto function = runtime_.module->unwind_range(offset);
  if (!function || function->start != offset)
    return roles_[offset] = function ? role_at(function->start) : Role::none;

  // lea COUNTERS(%rip), REGISTER; and in one function only, lock addl $1, (REGISTER)
  const attach::Bytes code = symbols::slice(runtime_.module->code_at(offset), 0, function->end - offset);
  Role role = Role::none;
  for (std::size_t at = 0; at < code.size() && role != Role::counts_minor; ++at) {
    if (code[at] != 0x8d) continue;
    symbols::ByteReader reader(code, at + 2);
    const std::uint64_t distance = reader.extended<std::int32_t>();
    if (runtime_.bias + offset + reader.offset() + distance != counters_) continue;
    const auto next = reader.read<std::array<std::uint8_t, 4>>();
    role = next[0] == 0xf0 && next[1] == 0x83 && next[2] < 8 && next[3] == 1 ? Role::counts_minor : Role::collects;
  }
  return roles_[offset] = role;
}

// The outermost such function serves both generations. What it does itself, stopping the world, counts as minor.
std::optional<int> Collector::generation_in(std::span<const Frame> frames) {
  int collecting = 0;
  for (const Frame& frame : frames) {
    const Role role = is_known() && frame.code == runtime_.module->id() ? role_at(frame.offset) : Role::none;
    if (role == Role::counts_minor) return 0;
    collecting += role == Role::collects ? 1 : 0;
  }
  return collecting == 0 ? std::nullopt : std::optional(collecting > 1 ? 1 : 0);
}

}  // namespace sampler::unwind::mono
