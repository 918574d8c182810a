#pragma once

#include <span>
#include <unordered_map>

#include "output/profile/frames.h"
#include "output/query/pattern.h"
#include "output/query/wait_hints.h"

namespace sampler::output {

// One function of a stack.
struct Place {
  const Location* location = nullptr;
  const Line* line = nullptr;
  const Function* function = nullptr;
};

struct WaitMeaning {
  WaitKind kind = WaitKind::none;
  bool is_idle = false;  // nothing that the program has been asked to do is held up by it
  Job job = Job::none;   // in the middle of which it waits
  bool is_in_pool = false;
  std::optional<Place> own;     // the innermost function of the program's own
  std::optional<Place> called;  // what that has called in order to wait
  std::optional<Place> runner;  // of the job that `own` is part of
};

// None unless its thread was blocked.
std::optional<Wait> wait_of(const Profile& profile, const Stack& stack);

// Tells what blocked threads wait for. Runtimes build their locks and futures from what looks like an idle wait, so
// the frames above the system call decide.
class Waits {
 public:
  // If there are any `claims`, they say which code is the program's own.
  explicit Waits(const Profile& profile, std::vector<Pattern> claims = {})
      : profile_(profile), claims_(std::move(claims)), hints_(profile.functions.size()) {}

  WaitMeaning of(const Stack& stack);
  bool is_idle(const Stack& stack) { return wait_of(profile_, stack) && of(stack).is_idle; }

 private:
  const WaitHint& hint_of(const Place& place);
  bool is_own(const Place& place);
  std::size_t find_callers(std::span<const Place> places, WaitMeaning& meaning);
  WaitKind told_by_frames(std::span<const Place> callees, bool is_futex);

  const Profile& profile_;
  std::vector<Pattern> claims_;
  std::vector<std::optional<WaitHint>> hints_;  // by function
  std::unordered_map<const Line*, bool> is_own_;
};

// At most so many of its innermost functions: the program's own or, if it has none, any above the C library.
std::vector<Place> innermost_places(const Profile& profile, const Stack& stack, const WaitMeaning& meaning,
                                    std::size_t most);

// "lock", "condition"
std::string_view name_of(WaitKind kind);

// "Cart.total (Cart.java:12)"
std::string describe(const Place& place);

// Whether a function is the kernel's or the C library's.
bool is_systems(const Profile& profile, const Location& location, const Function& function);

}  // namespace sampler::output
