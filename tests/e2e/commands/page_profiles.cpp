#include "tests/e2e/commands/page_profiles.h"

#include <fmt/core.h>

#include <random>

#include "output/profile/frames.h"
#include "output/profile/interner.h"
#include "tests/support/profiles.h"

namespace sampler::test {
namespace {

using output::Index;
using output::millisecond;
using output::Nanoseconds;
using output::one_second;

// 5 March 2024, 14:03:20 UTC
constexpr std::chrono::seconds page_start(1'709'647'400);

output::Labels page_labels(const std::string& thread, int id) {
  return {{"process", "shop"}, {"pid", "100"}, {"thread", thread}, {"tid", std::to_string(id)}};
}

void add_slice(output::Profile& profile, Index stack, output::Span span, output::Weight weight, Index samples = 1) {
  profile.timeline->slices.push_back({span, weight, stack, samples});
  profile.stacks[stack].weight += weight;
  profile.stacks[stack].samples += samples;
}

void begin_timeline(output::Profile& profile, Nanoseconds length) {
  profile.started = page_start;
  profile.duration = std::chrono::nanoseconds(length);
  profile.timeline.emplace().recorded = {{0, length}};
}

class PageProfile {
 public:
  struct Frame {
    std::string name;
    std::uint32_t line = 1;
    std::string file = "shop.c";
    std::string module = "/opt/shop";
  };

  // `frames` are root first.
  Index add(const output::Labels& labels, const std::vector<Frame>& frames, Index samples = 0) {
    output::Stack stack = {{}, labels_.add(labels), samples, samples * millisecond};
    for (const Frame& frame : frames) stack.locations.insert(stack.locations.begin(), location_of(frame));
    profile.stacks.push_back(stack);
    return static_cast<Index>(profile.stacks.size() - 1);
  }

  output::Profile take() {
    profile.host = "till-7";
    profile.started = page_start;
    profile.mappings = mappings_.take();
    profile.functions = functions_.take();
    profile.locations = locations_.take();
    profile.label_sets = labels_.take();
    if (profile.timeline) profile.timeline->sort();
    return std::move(profile);
  }

  output::Profile profile = {{"wall"}, millisecond};

 private:
  Index location_of(const Frame& frame) {
    if (output::is_marker(frame.name))
      return locations_.add(output::Location{std::nullopt, 0, {{functions_.add(output::Function{frame.name})}}});
    const bool is_python = frame.file.ends_with(".py");
    const Index function =
        functions_.add(output::Function{frame.name, frame.name, frame.file, 1, is_python ? "managed" : ""});
    const Index mapping = mappings_.add(output::Mapping{is_python ? frame.file : frame.module, "", 0, 1U << 30});
    return locations_.add(output::Location{mapping, 1000ULL * function + frame.line, {{function, frame.line}}});
  }

  output::Interner<output::Mapping> mappings_;
  output::Interner<output::Function> functions_;
  output::Interner<output::Location> locations_;
  output::Interner<output::Labels> labels_;
};

}  // namespace

output::Profile awkward_profile() {
  const std::string text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  const std::string tree = fmt::format("std::_Rb_tree<{0}, std::pair<{0} const, int>, std::less<{0} > >", text);
  const output::Labels first = page_labels("shop", 100);
  PageProfile made;
  made.add(page_labels("reader", 101), {{"serve", 10}, {"[sleeping in read]"}}, 160);
  made.add(page_labels("writer", 102), {{"serve", 20}, {"[sleeping in read]"}}, 100);
  made.add(page_labels("starting", 103), {{"futex_wait", 0, "", "/lib/libc.so.6"}}, 10);
  made.add(page_labels("pool", 103), {{"futex_wait", 0, "", "/lib/libc.so.6"}, {"futex_wait", 0, "", "[kernel]"}},
           30);
  // The heaviest path to `hash` is not through its hottest line.
  made.add(first, {{"main"}, {"load", 5}, {"hash", 31}}, 120);
  made.add(first, {{"main"}, {"save", 6}, {"hash", 32}}, 90);
  made.add(first, {{"main"}, {"scan", 7}, {"hash", 32}}, 80);
  made.add(first, {{"main"}, {"process", 3, "/app/cart/jobs.py"}}, 140);
  made.add(first, {{"main"}, {"process", 4, "/app/mail/jobs.py"}}, 20);
  made.add(first, {{"main"}, {tree + "::_M_lower_bound"}}, 110);
  made.add(first, {{"main"}, {"com.sun.tools.javac.comp.DeferredAttr$DeferredAttrContext.attribSpeculative"}}, 70);
  made.add(first, {{"main"}, {"Less::operator()"}}, 25);
  made.add(first, {{"main"}, {"Text::operator<<"}}, 35);
  made.add(first, {{"main"}, {"rename"}}, 10);
  return made.take();
}

output::Profile timed_profile() {
  PageProfile made;
  output::Profile& profile = made.profile;
  begin_timeline(profile, 10 * one_second);
  const output::Labels worker = page_labels("worker", 101);
  const Index handling = made.add(worker, {{"work"}, {"handle", 11}, {"encode", 21}});
  const Index refreshing = made.add(worker, {{"work"}, {"refresh_cache", 12}, {"encode", 22}});
  for (Nanoseconds time = 0; time < 10 * one_second; time += millisecond) {
    const bool refreshes = time >= 4000 * millisecond && time < 4300 * millisecond;
    add_slice(profile, refreshes ? refreshing : handling, {time, time + millisecond}, millisecond);
  }
  const Index polling = made.add(page_labels("listener", 102), {{"listen"}, {"[sleeping in epoll_wait]"}});
  const Index accepting = made.add(page_labels("listener", 102), {{"listen"}, {"greet"}});
  for (Nanoseconds time = 0; time < 10 * one_second; time += 100 * millisecond) {
    add_slice(profile, polling, {time, time + 97 * millisecond}, 97 * millisecond, 7);
    add_slice(profile, accepting, {time + 97 * millisecond, time + 100 * millisecond}, 3 * millisecond, 3);
  }
  output::Labels collector = page_labels("collector", 103);
  collector[output::label::gc] = "gen2";
  collector[output::label::activity] = "gc";
  const Index collecting = made.add(collector, {{"collect"}, {"mark"}});
  for (Nanoseconds time = 7000 * millisecond; time < 7200 * millisecond; time += millisecond)
    add_slice(profile, collecting, {time, time + millisecond}, millisecond);
  return made.take();
}

output::Profile starved_profile() {
  PageProfile made;
  begin_timeline(made.profile, 4 * one_second);
  output::Labels labels = page_labels("shop", 100);
  labels[output::label::title] = "shop --till 7";
  const Index running = made.add(labels, {{"main"}});
  labels[output::label::state] = "queued";
  const Index queued = made.add(labels, {{"main"}});
  for (Nanoseconds time = 0; time < 4 * one_second; time += millisecond / 10) {
    const bool waits = time / one_second == 2 && time % millisecond > 0;
    add_slice(made.profile, waits ? queued : running, {time, time + millisecond / 10}, millisecond / 10,
              waits ? 0 : 1);
  }
  return made.take();
}

output::Profile million_profile() {
  constexpr Index threads = 300;
  constexpr Index stacks = 30'000;
  constexpr Nanoseconds apart = 300'000;
  output::Profile profile = large_profile(stacks);
  begin_timeline(profile, 300 * one_second);
  profile.label_sets.clear();
  for (Index thread = 0; thread < threads; ++thread)
    profile.label_sets.push_back(page_labels(fmt::format("pool-{}", thread), 1000 + static_cast<int>(thread)));
  for (Index index = 0; index < stacks; ++index)
    profile.stacks[index] = {std::move(profile.stacks[index].locations), index % threads};
  std::mt19937 random(1);
  for (Index sample = 0; sample < 1'000'000; ++sample) {
    // Each stack has a sample, and the first ones have most.
    const auto stack =
        static_cast<Index>(sample % 30 == 0 ? sample / 30 % stacks : random() % (1 + random() % 3000));
    const Nanoseconds start = sample * apart;
    add_slice(profile, stack, {start, std::min(start + millisecond, 300 * one_second)}, millisecond);
  }
  profile.timeline->sort();
  return profile;
}

}  // namespace sampler::test
