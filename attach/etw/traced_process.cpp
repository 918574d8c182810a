#include "attach/etw/traced_process.h"

#include "attach/base/paths.h"

namespace sampler::attach::etw {

FileBytes TracedProcess::open_own_file(const std::string& path) const {
  return is_on_a_drive(path) ? open_file(path) : FileBytes();
}

std::vector<RuntimeEvent> TracedProcess::take_runtime_events() const {
  const std::lock_guard lock(mutex_);
  return std::exchange(events_, {});
}

void TracedProcess::add(RuntimeEvent event) {
  const std::lock_guard lock(mutex_);
  events_.push_back(std::move(event));
}

void ImageLog::add(Region image, Time since) {
  remove(image.start, since);
  const std::uint64_t start = image.start;
  loaded_[start] = {std::move(image), since};
  ++version_;
}

void ImageLog::remove(std::uint64_t start, Time until) {
  auto entry = loaded_.extract(start);
  if (!entry) return;
  entry.mapped().until = until;
  unloaded_.push_back(std::move(entry.mapped()));
  ++version_;
}

void ImageLog::list(Time time, MemoryMap& map, Time& until) const {
  const auto consider = [&](const Entry& entry) {
    if (entry.until <= time) return;
    until = std::min(until, entry.since > time ? entry.since : entry.until);
    if (entry.since <= time) map.push_back(entry.image);
  };
  for (const auto& [start, entry] : loaded_) consider(entry);
  for (const Entry& entry : unloaded_) consider(entry);
}

void ImageLog::forget_before(Time time) {
  std::erase_if(unloaded_, [&](const Entry& entry) { return entry.until < time; });
}

}  // namespace sampler::attach::etw
