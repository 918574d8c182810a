#include "tests/support/script.h"

#include "tests/support/child.h"

namespace sampler::test {

using namespace output;

Script& Script::thread(const std::string& name, const Labels& labels) {
  thread_ = name;
  labels_ = labels;
  threads_.try_emplace(name, 100 + threads_.size(), 0);
  return *this;
}

void Script::add(const std::string& stack, const char* state, Nanoseconds length, std::uint32_t samples) {
  auto& [id, time] = threads_.at(thread_);
  Labels labels = labels_;
  labels.insert({{"pid", "100"}, {"tid", std::to_string(id)}, {"thread", thread_}, {"state", state}});
  const auto [entry, is_new] =
      stack_numbers_.try_emplace({stack, label_sets_.add(labels)}, static_cast<Index>(stacks_.size()));
  if (is_new) {
    std::vector<Index> locations;
    for (const std::string& name : split(stack, ';')) locations.insert(locations.begin(), names_.add(name));
    stacks_.push_back({locations, entry->first.second});
  }
  stacks_[entry->second].samples += samples;
  stacks_[entry->second].weight += length;
  slices_.push_back({{time, time + length}, length, entry->second, samples});
  time += length;
}

Script& Script::run(const std::string& stack, int length, double share) {
  Nanoseconds& time = threads_.at(thread_).second;
  for (const Nanoseconds end = time + length * millisecond; time < end;) {
    add(stack, "running", millisecond, 1);
    time = std::min(end, time + static_cast<Nanoseconds>((1 / share - 1) * millisecond));
  }
  return *this;
}

Script& Script::be_queued(const std::string& stack, int length) {
  add(stack, "running", length * millisecond, 1);
  return *this;
}

Script& Script::queue(const std::string& stack, int length) {
  add(stack, "queued", length * millisecond, 0);
  return *this;
}

Script& Script::wait(const std::string& stack, int length) {
  if (mode_ == "wall") {
    add(stack, "sleeping", length * millisecond, static_cast<std::uint32_t>(length));
  } else {
    threads_.at(thread_).second += length * millisecond;
  }
  return *this;
}

int Script::now() const { return static_cast<int>(threads_.at(thread_).second / millisecond); }

Profile Script::profile() const {
  Nanoseconds end = 0;
  for (const auto& [name, thread] : threads_) end = std::max(end, thread.second);
  Profile made = {{mode_}, millisecond, std::chrono::seconds(1'800'000'000), std::chrono::nanoseconds(end)};
  for (const std::string& name : names_.items()) {
    made.locations.push_back({std::nullopt, 0, {{static_cast<Index>(made.functions.size())}}});
    made.functions.push_back({name, name});
    // As in "Shop.total@shop.py".
    if (const std::size_t at = name.find('@'); at != std::string::npos)
      made.functions.back() = {name.substr(0, at), name, name.substr(at + 1), 0, std::string(code::managed)};
  }
  made.label_sets = label_sets_.items();
  made.stacks = stacks_;
  Timeline timeline = {millisecond / 10, 0, false, {{0, end}}, slices_};
  timeline.round();
  made.timeline = std::move(timeline);
  return made;
}

}  // namespace sampler::test
