#include "attach/etw/event.h"

namespace sampler::attach::etw {
namespace {

// In the order of `Provider`.
constexpr std::array<Guid, 9> guids = {{
    {},
    {0x3d6fa8d0, {0xfe05, 0x11d0}, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},
    {0x3d6fa8d1, {0xfe05, 0x11d0}, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},
    {0xce1dbfb4, {0x137e, 0x4da6}, {0x87, 0xb0, 0x3f, 0x59, 0xaa, 0x10, 0x2c, 0xbc}},
    {0x2cb15d1d, {0x5fc1, 0x11d2}, {0xab, 0xe1, 0x00, 0xa0, 0xc9, 0x11, 0xf5, 0x18}},
    {0xdef2fe46, {0x7bd6, 0x4b80}, {0xbd, 0x94, 0xf5, 0x7f, 0xe2, 0x0d, 0x0c, 0xe3}},
    {0xb3e675d7, {0x2554, 0x4f18}, {0x83, 0x0b, 0x27, 0x62, 0x73, 0x25, 0x60, 0xde}},
    {0xe13c0d23, {0xccbc, 0x4e12}, {0x93, 0x1b, 0xd9, 0xcc, 0x2e, 0xee, 0x27, 0xe4}},
    {0xa669021c, {0xc450, 0x4609}, {0xa0, 0x35, 0x5a, 0xf5, 0x9a, 0xf4, 0xdf, 0x18}},
}};

}  // namespace

Provider provider_of(const Guid& guid) {
  const auto* found = std::find(guids.begin(), guids.end(), guid);
  return found != guids.end() ? static_cast<Provider>(found - guids.begin()) : Provider::other;
}

Guid guid_of(Provider provider) { return guids.at(static_cast<std::size_t>(provider)); }

bool is_needed(Provider provider, std::uint16_t id) {
  const bool is_life = id >= opcode::start && id <= opcode::there_at_end;
  const bool is_about_code = id == 143 || id == 144 || (id >= 149 && id <= 158);
  switch (provider) {
    case Provider::process: return is_life;
    case Provider::thread: return is_life || id == opcode::thread_name;
    case Provider::image: return is_life || id == opcode::image_load;
    case Provider::perf_info:
      return id == opcode::sample || (id >= opcode::interval_changed && id <= opcode::sampling_ended);
    case Provider::stack_walk: return id == opcode::stack || (id >= opcode::key_dropped && id <= opcode::user_key);
    case Provider::image_id: return id == opcode::image_stamp || id == opcode::pdb_id;
    case Provider::clr: return is_about_code || id == 190;
    case Provider::clr_rundown: return is_about_code;
    case Provider::other: break;
  }
  return false;
}

void sort_by_time(std::vector<Event>& events) {
  std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.stamp < b.stamp; });
}

Time time_of(Stamp stamp, std::int64_t frequency) {
  constexpr long double latest = 4e18L;
  const long double nanoseconds = static_cast<long double>(stamp) * 1e9L / static_cast<long double>(frequency);
  return Time(Duration(static_cast<Duration::rep>(std::clamp(nanoseconds, 0.0L, latest))));
}

}  // namespace sampler::attach::etw
