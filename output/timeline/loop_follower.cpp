#include "output/timeline/loop_follower.h"

#include <algorithm>
#include <utility>

#include "output/profile/frames.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

constexpr int visits_of_loop = 3;
constexpr int many_visits = 20;

}  // namespace

std::vector<LoopSign> loop_signs(const Profile& profile, const std::vector<StackState>& states) {
  // A busy loop never blocks, and is seen only while it runs in the call.
  static const Pattern calls(R"(^(\[sleeping in )?_*(GI_+|libc_)?(?:epoll_p?wait2?|p?poll|p?select)\b)");
  std::vector<LoopSign> of_functions;
  of_functions.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    const std::string& name = function.name;
    const bool may_match = name.find("poll") != std::string::npos || name.find("select") != std::string::npos;
    of_functions.push_back(name == "runtime.netpoll" ? LoopSign::no_loop
                           : !may_match || function.kind == code::managed || !calls.matches(name) ? LoopSign::away
                           : name.find("epoll") != std::string::npos ? LoopSign::at_loop
                                                                     : LoopSign::polls);
  }
  std::vector<LoopSign> signs;
  for (std::size_t index = 0; index < states.size(); ++index) {
    const auto wait = parse_wait(leaf_name(profile, profile.stacks[index]));
    const bool is_parked = wait && states[index] == StackState::idle && wait->call.starts_with("futex");
    LoopSign sign = is_parked                                 ? LoopSign::no_loop
                    : states[index] == StackState::event_loop ? LoopSign::at_loop
                                                              : LoopSign::away;
    for (const Index location : profile.stacks[index].locations) {
      for (const Line& line : profile.locations[location].lines) sign = std::max(sign, of_functions[line.function]);
    }
    // The kernel's frames alone do not say which call of the program it is in.
    const Location& root = profile.locations[profile.stacks[index].locations.back()];
    const bool is_all_kernel =
        !wait && kind_of(profile, root, profile.functions[root.lines.back().function]) == CodeKind::kernel;
    signs.push_back(states[index] == StackState::unsampled || is_all_kernel ? LoopSign::unknown : sign);
  }
  return signs;
}

bool LoopFollower::is_its_loop(const Path& path) {
  if (path.empty() || path.front() == marker::incomplete) return true;
  const bool is_deeper = !loop_.empty() && path.size() > loop_.size() + depth_of_same_loop;
  if (is_deeper && ++deeper_visits_ < many_visits) return false;
  deeper_visits_ = 0;
  if (!std::ranges::equal(loop_, path)) loop_.assign(path.begin(), path.end());
  return true;
}

void LoopFollower::note_visit(const Span& span) {
  constexpr double kept = 0.98;
  const auto length = static_cast<double>(std::max<Nanoseconds>(span.start - left_, 0));
  if (visits_ > 0 && !is_reported_) {
    lengths_ = kept * lengths_ + length;
    squares_ = kept * squares_ + length * length;
  }
  left_ = span.end;
  branch_.clear();
  in_branch_since_ = left_;
  is_reported_ = false;
}

void LoopFollower::note_branch(const Path& path, Nanoseconds time) {
  const auto fork = std::mismatch(path.begin(), path.end(), loop_.begin(), loop_.end()).first;
  if (fork == path.end() || *fork == marker::incomplete) return;
  if (!branch_.empty() && branch_ != *fork) in_branch_since_ = time;
  branch_ = *fork;
}

std::optional<Nanoseconds> LoopFollower::follow(const Profile& profile, const Stack& stack, LoopSign sign,
                                                const Span& span, Nanoseconds limit) {
  if (sign == LoopSign::no_loop) visits_ = 0;
  if (sign == LoopSign::no_loop || (sign == LoopSign::away && visits_ == 0)) return std::nullopt;
  if (sign == LoopSign::unknown) {
    note_visit(span);
    return std::nullopt;
  }
  const Path path = user_path(profile, stack);
  const bool accepts = leaf_name(profile, stack).starts_with("[sleeping in accept");
  if (sign != LoopSign::away && ((accepts && !loop_.empty()) || is_its_loop(path))) {
    note_visit(span);
    visits_ = std::clamp(visits_ + 1, sign == LoopSign::at_loop ? visits_of_loop : 0, many_visits);
    time_at_loop_ += span.length();
    return std::nullopt;
  }
  note_branch(path, span.start);
  // A saturated loop may come back so briefly that no sample shows it. Unless it has stayed in one call, the time
  // must therefore be far longer than it usually seems to be.
  constexpr double least_factor = 8;
  const auto unusual = static_cast<Nanoseconds>(lengths_ > 0 ? least_factor * squares_ / lengths_ : 0);
  const bool is_known = visits_ == many_visits || time_at_loop_ >= limit;
  const Nanoseconds since =
      std::min(in_branch_since_, is_known ? left_ + std::max<Nanoseconds>(unusual - limit, 0) : INT64_MAX);
  if (visits_ < visits_of_loop || span.end - since <= limit) return std::nullopt;
  is_reported_ = true;
  return since;
}

}  // namespace sampler::output
