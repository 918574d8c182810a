#include "attach/etw/machine.h"

#include "attach/base/paths.h"
#include "attach/base/utf16.h"

namespace sampler::attach::etw {
namespace {

// A TOKEN_USER and its SID, or a zero.
void skip_user(const Event& event, ByteReader& reader) {
  if (reader.read<std::uint32_t>() == 0) return;
  reader.take(2 * event.pointer_size - 4 + 1);
  const std::uint8_t parts = reader.byte();
  reader.take(6 + 4 * parts);
}

// The rundown at the start numbers each event one below that of the rundown at the end.
std::uint32_t runtime_id(const Event& event) {
  return event.provider == Provider::clr ? event.id : RuntimeEvent::in_rundown + event.id + event.id % 2;
}

}  // namespace

const std::shared_ptr<KnownThread>& Machine::thread(ThreadId id) {
  std::shared_ptr<KnownThread>& known = threads_[id];
  if (!known) known = std::make_shared<KnownThread>(KnownThread{id, id == 0 ? process(0) : nullptr});
  return known;
}

const std::shared_ptr<KnownProcess>& Machine::process(ProcessId id) {
  std::shared_ptr<KnownProcess>& known = processes_[id];
  if (known) return known;
  known = std::make_shared<KnownProcess>();
  known->process = std::make_shared<TracedProcess>(id);
  known->is_wanted = !scope_.target || id == scope_.target;
  return known;
}

void Machine::add(Event event, Time time) {
  switch (event.provider) {
    case Provider::process: return add_process(event, time);
    case Provider::thread: return add_thread(event, time);
    case Provider::image: return add_image(event, time);
    case Provider::image_id: return add_image_id(event);
    case Provider::clr:
    case Provider::clr_rundown:
      if (const KnownProcess& owner = *process(event.process); owner.is_wanted)
        owner.process->add(
            {runtime_id(event), time, static_cast<std::uint64_t>(event.thread), std::move(event.payload)});
      return;
    default: return;
  }
}

void Machine::add_process(const Event& event, Time time) {
  ByteReader reader(event.payload, event.pointer_size);
  const auto [id, parent, session, status] = reader.read<std::array<ProcessId, 4>>();
  reader.take((event.version >= 3 ? event.pointer_size : 0) + (event.version >= 4 ? 4 : 0));
  skip_user(event, reader);
  const std::string_view name = reader.text();
  if (!reader.ok()) return;
  const bool is_successor = event.id == opcode::start && process(id)->ended != Time::max();
  if (is_successor) processes_.erase(id);
  const bool is_child = scope_.children && process(parent)->is_wanted && process(parent)->ended == Time::max();
  KnownProcess& known = *process(id);
  known.name = name;
  if (is_successor && scope_.target) known.is_wanted = false;
  known.is_wanted |= is_child;
  if (event.id == opcode::end) known.ended = time;
}

void Machine::add_thread(const Event& event, Time time) {
  ByteReader reader(event.payload);
  const auto [owner, id] = reader.read<std::array<int, 2>>();
  if (!reader.ok() || id == 0) return;
  if (event.id == opcode::start) threads_.erase(id);
  KnownThread& known = *thread(id);
  if (!known.process) known.process = process(owner);
  if (event.id != opcode::thread_name) reader.take(7 * event.pointer_size + 8);
  if (std::string name = read_utf16(reader); !name.empty()) {
    known.name = std::move(name);
    known.label.reset();
  }
  if (event.id == opcode::end) known.ended = time;
}

void Machine::add_image_id(const Event& event) {
  identities_.erase(identities_.begin(), identities_.lower_bound({event.stamp, 0}));
  ByteReader reader(event.payload);
  Image& image = identities_[{event.stamp, event.read_pointer(reader)}];
  reader.take(event.id == opcode::pdb_id ? 4 : event.pointer_size + 4);
  if (event.id == opcode::pdb_id) image.build_id = pdb_build_id(reader.take(20));
  if (event.id == opcode::image_stamp) image.time_stamp = reader.read<std::uint32_t>();
}

void Machine::add_image(const Event& event, Time time) {
  ByteReader reader(event.payload);
  Region region = {.start = event.read_pointer(reader), .readable = true, .executable = true};
  region.end = region.start + event.read_pointer(reader);
  const auto [owner, checksum, time_stamp] = reader.read<std::array<std::uint32_t, 3>>();
  reader.take(20 + event.pointer_size);
  const std::string path = read_utf16(reader);
  const bool is_kernel = owner == 0 || (event.pointer_size == 8 && event.is_in_kernel(region.start));
  KnownProcess& known = *process(static_cast<ProcessId>(owner));
  if (!reader.ok() || region.end <= region.start || (!is_kernel && !known.is_wanted)) return;

  ImageLog& log = is_kernel ? kernel_ : known.images;
  const std::uint64_t start = region.start;
  if (event.id == opcode::image_load || !log.has(start)) {
    const auto identity = identities_.find({event.stamp, start});
    Image& image = region.image.emplace(identity != identities_.end() ? identity->second : Image());
    image = {std::max(image.time_stamp, time_stamp), checksum, image.build_id, is_kernel};
    region.path = with_drive_letter(path);
    region.inode = (std::uint64_t{image.time_stamp} << 32 | checksum) | 1;
    log.add(std::move(region), event.id == opcode::image_load ? time : Time::min());
  }
  if (event.id == opcode::end) log.remove(start, time);
}

void Machine::forget_before(Time time) {
  std::erase_if(threads_, [&](const auto& entry) { return entry.second->ended < time; });
  std::erase_if(processes_, [&](const auto& entry) { return entry.second->ended < time; });
  for (const auto& [id, known] : processes_) known->images.forget_before(time);
  kernel_.forget_before(time);
}

}  // namespace sampler::attach::etw
