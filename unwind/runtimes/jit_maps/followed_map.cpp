#include "unwind/runtimes/jit_maps/followed_map.h"

namespace sampler::unwind {

using attach::Time;
using namespace std::chrono_literals;

bool FollowedMap::catch_up(const symbols::AddressSpace& space) {
  const Time before = attach::Clock::now();
  const bool was_rewritten = file_->was_rewritten();
  const Time now = attach::Clock::now();
  if (was_rewritten) {
    table_.retire({0, UINT64_MAX}, last_look_);
    rewritten_at_ = now;
    pending_.clear();
    const std::uint64_t rejected = reader_->rejected;
    (reader_ = make_reader_())->rejected = rejected;
  }
  const std::uint64_t count_before = count_;
  while (file_->read_more(pending_)) {
    reader_->read(pending_, [&](const symbols::JitRecord& record) {
      if (table_.size() < many_entries || space.find(record.start) != nullptr) add(record, now);
    });
  }
  last_look_ = before;
  if (now >= next_sweep_) {
    table_.forget_before(now - 1min);
    next_sweep_ = now + 5s;
  }
  return count_ != count_before;
}

// A record with no time was written between two looks. Where it takes the place of another, that gap has no name.
void FollowedMap::add(const symbols::JitRecord& record, Time now) {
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
  table_.add(record, has_time ? earliest : replaces ? now : rewritten_at_, std::move(code));

  if (table_.size() < most_entries) return;
  has_dropped_code_ = true;
  table_.drop_if(
      [&](const Entry& entry) { return count_ - entry.code.number >= most_entries / (entry.code.use ? 1 : 2); });
}

}  // namespace sampler::unwind
