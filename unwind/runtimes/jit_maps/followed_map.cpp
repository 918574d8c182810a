#include "unwind/runtimes/jit_maps/followed_map.h"

namespace sampler::unwind {

using attach::Time;
using namespace std::chrono_literals;

bool FollowedMap::catch_up(const symbols::AddressSpace& space) {
  const Time before = attach::Clock::now();
  const bool was_rewritten = file_->was_rewritten();
  if (was_rewritten) {
    table_.retire({0, UINT64_MAX}, last_look_);
    has_been_rewritten_ = true;
    doubtful_.clear();
    pending_.clear();
    const std::uint64_t rejected = reader_->rejected;
    (reader_ = make_reader_())->rejected = rejected;
  }
  const std::uint64_t count_before = count_;
  const bool is_doubtful = !has_read_ && last_look_ != Time::min();
  const bool has_ended_doubts = before >= doubts_end_ && end_doubts();
  while (file_->read_more(pending_)) {
    has_read_ = true;
    const Time now = attach::Clock::now();
    reader_->read(pending_, [&](const symbols::JitRecord& record) {
      if (table_.size() < many_entries || space.find(record.start) != nullptr) add(record, now, is_doubtful);
    });
  }
  last_look_ = before;
  if (before >= next_sweep_) {
    table_.forget_before(before - 1min);
    next_sweep_ = before + 5s;
  }
  return count_ != count_before || has_ended_doubts;
}

// The file has stayed, so its names hold for the samples before it too.
bool FollowedMap::end_doubts() {
  for (const auto& [start, number] : doubtful_) {
    Entry* entry = table_.latest(start);
    if (entry != nullptr && entry->code.number == number) entry->since = Time::min();
  }
  return !std::exchange(doubtful_, {}).empty();
}

// A record with no time was written between two looks. Where it takes the place of another, that gap has no name.
// In a file that is written anew, any record may have taken the place of one that was never seen.
void FollowedMap::add(const symbols::JitRecord& record, Time now, bool is_doubtful) {
  const bool has_time = record.time && *record.time <= now;
  const Time earliest = has_time ? *record.time : last_look_;
  Code code = {std::string(record.name), record.details, ++count_};
  if (record.moved_from) {
    const Entry* moved = table_.latest(*record.moved_from);
    if (moved == nullptr) return;
    code.name = moved->code.name;
    code.details = moved->code.details;
    table_.retire(symbols::AddressRange(*moved), earliest);
  }
  const Entry* known = table_.latest(record.start);
  const bool is_repeated = known != nullptr && known->start == record.start && known->end == record.end &&
                           known->code.name == code.name && !code.details;
  if (is_repeated) return;
  const bool replaces = table_.retire(record, earliest) && last_look_ != Time::min();
  const bool is_from_now = replaces || has_been_rewritten_ || is_doubtful;
  table_.add(record, has_time ? earliest : is_from_now ? now : Time::min(), std::move(code));
  if (is_doubtful && !has_time && !replaces && doubtful_.size() < most_entries) {
    doubtful_.emplace_back(record.start, count_);
    doubts_end_ = now + 100ms;
  }

  if (table_.size() < most_entries) return;
  has_dropped_code_ = true;
  table_.drop_if(
      [&](const Entry& entry) { return count_ - entry.code.number >= most_entries / (entry.code.use ? 1 : 2); });
}

}  // namespace sampler::unwind
