#include "tests/support/profiles.h"

#include <fmt/core.h>

#include "output/base/text.h"

namespace sampler::test {

using namespace output;

namespace {

constexpr Weight period = 1'000'000;

Labels labels_of(const std::string& thread, std::size_t id) {
  return {{"process", "shop"},
          {"pid", std::to_string(100 + id % 2)},
          {"thread", thread},
          {"tid", std::to_string(200 + id)},
          {"state", "running"}};
}

}  // namespace

const std::vector<std::string>& hostile_names() {
  static const std::vector<std::string> names = {"</script><script>window.hacked=1</script>",
                                                 "<!--<script>",
                                                 "<img src=x onerror=\"window.hacked=1\">",
                                                 "a;b",
                                                 "ends in\\",
                                                 "bell\a and\ttab\nnewline",
                                                 "\x1b[2J\x1b]0;title\a",
                                                 "cut\xe2\x82 \xff \xef\xbf\xbf",
                                                 "worker 12",
                                                 "operator|`&'\"]]>",
                                                 "#1",
                                                 "caf\u00e9 \u65e5\u672c"};
  return names;
}

Profile random_profile(std::mt19937& random) {
  const auto below = [&](std::size_t end) { return static_cast<Index>(random() % end); };
  Profile profile = {
      {below(2) == 0 ? "cpu" : "wall"}, period, std::chrono::seconds(below(1000)), std::chrono::seconds(below(9))};
  profile.mappings = {
      {"/opt/shop", "ab", 0x1000, 0x9000}, {"/lib/libm.so.6", "cd", 0, 0x5000, 0x100}, {"[kernel]"}};
  profile.functions = {{std::string(marker::incomplete)}};
  profile.locations = {{std::nullopt, 0, {{0}}}};
  for (std::size_t index = 1 + below(12); index > 0; --index) {
    const std::string name = below(3) == 0 ? printable(hostile_names()[below(hostile_names().size())])
                                           : fmt::format("ns{}::f{}", below(3), index);
    profile.functions.push_back(
        {name, fmt::format("_Z{}", index), below(4) == 0 ? "" : fmt::format("src/{}.cpp", below(3)), below(50)});
  }
  for (std::size_t index = 1 + below(20); index > 0; --index) {
    Location& location = profile.locations.emplace_back(Location{below(3), 0x1000 + index});
    for (std::size_t line = 1 + below(3); line > 0; --line)
      location.lines.push_back({1 + below(profile.functions.size() - 1), below(99), below(3)});
  }
  for (std::size_t index = 0, count = 1 + below(40); index < count; ++index) {
    // In the order of first use, as a reader finds them.
    if (index == 0 || below(8) == 0)
      profile.label_sets.push_back(labels_of(fmt::format("worker {}", below(2)), index));
    Stack& stack = profile.stacks.emplace_back(
        Stack{{}, static_cast<Index>(profile.label_sets.size() - 1), 1 + below(90), (1 + below(90)) * period});
    for (std::size_t depth = 1 + below(7); depth > 0; --depth)
      stack.locations.push_back(1 + below(profile.locations.size() - 1));
    if (below(6) == 0) stack.locations.push_back(0);
  }
  return profile;
}

void add_random_timeline(Profile& profile, std::mt19937& random) {
  constexpr Nanoseconds length = 10 * one_second;
  const auto up_to = [&](std::int64_t most) {
    return std::uniform_int_distribution<std::int64_t>(0, most)(random);
  };
  profile.started += std::chrono::hours(24 * 365 * 50);
  profile.duration = std::chrono::nanoseconds(length);
  Timeline& timeline = profile.timeline.emplace(Timeline{period / 10, 0, false, {{0, length}}});
  for (Index index = 0; index < profile.stacks.size(); ++index) {
    Weight weight = profile.stacks[index].weight;
    auto samples = static_cast<std::uint32_t>(profile.stacks[index].samples);
    for (std::int64_t left = up_to(5); left >= 0; --left) {
      Slice slice = {{up_to(length)},
                     left > 0 ? up_to(weight) : weight,
                     index,
                     left > 0 ? static_cast<std::uint32_t>(up_to(samples)) : samples};
      slice.end = slice.start + (up_to(3) == 0 ? up_to(2) * up_to(slice.weight) : slice.weight);
      weight -= slice.weight;
      samples -= slice.samples;
      timeline.slices.push_back(slice);
    }
  }
  timeline.round();
}

void add_events(Profile& profile) {
  const Profile time = profile;
  for (const auto& [name, unit, scale] : {std::tuple(output::event::alloc, output::unit::bytes, 100'000),
                                          std::tuple(output::event::exceptions, output::unit::count, 1)}) {
    Profile& events = profile.events.emplace_back(Profile{
        {name, unit}, 1, {}, {}, time.mappings, time.functions, time.locations, time.label_sets, time.stacks});
    for (std::size_t index = 0; index < events.label_sets.size(); ++index)
      events.label_sets[index][output::label::type] = index % 2 == 0 ? "Order" : "Node";
    for (std::size_t index = 0; index < events.stacks.size(); ++index) {
      events.stacks[index].samples = 100 * (index + 1);
      events.stacks[index].weight = static_cast<output::Weight>(events.stacks[index].samples) * scale;
    }
  }
}

Profile large_profile(std::size_t stacks) {
  constexpr Index functions = 20'000;
  constexpr Index lines_each = 4;
  Profile profile = {{}, period};
  profile.mappings = {{"/opt/shop", "ab", 0, 1U << 30}};
  for (Index index = 0; index < functions; ++index) {
    const std::string name = fmt::format("shop::part{}::step{}", index / 40, index);
    profile.functions.push_back({name, name, fmt::format("src/part{}.cpp", index / 40), 10});
    for (Index line = 0; line < lines_each; ++line)
      profile.locations.push_back({0, 0x1000 + 64 * index + 8 * line, {{index, 11 + line}}});
  }
  for (std::size_t thread = 0; thread < 8; ++thread) profile.label_sets.push_back(labels_of("worker", thread));
  std::mt19937 random(1);
  for (std::size_t index = 0; index < stacks; ++index) {
    std::vector<Index> path = {0};
    // The number's digits choose the callees, so no two stacks are the same, and low digits are the commonest.
    for (std::size_t rest = index * 2 + 1, depth = 0; depth < 14 || rest > 0; ++depth) {
      const bool forks = depth % 4 != 0 && rest > 0;
      path.push_back(static_cast<Index>((std::size_t{path.back()} * 7919 + 101 * (forks ? rest % 3 : 3) + 4) %
                                        profile.locations.size()));
      rest /= forks ? 3 : 1;
    }
    const auto samples = static_cast<Weight>(1 + random() % 4 + stacks / (20 * index + 200));
    profile.stacks.push_back({{path.rbegin(), path.rend()},
                              static_cast<Index>(index % 8),
                              static_cast<std::uint64_t>(samples),
                              samples * period});
  }
  return profile;
}

Profile hostile_profile() {
  Profile profile = {{}, period};
  for (const std::string& name : hostile_names()) {
    const auto index = static_cast<Index>(profile.stacks.size());
    // Raw, as another tool's file may have them.
    profile.mappings.push_back({"/opt/" + name, "", 0, 0x1000});
    profile.functions.push_back({name, name, name + ".c", 1});
    profile.locations.push_back({index, 0x10, {{index, 2}}});
    profile.label_sets.push_back(labels_of(name, index));
    profile.stacks.push_back({{index}, index, 10, 10 * period});
  }
  return profile;
}

std::string as_powershell_writes(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char letter : ascii) {
    if (letter == '\n') bytes += {'\r', '\0'};
    bytes += {letter, '\0'};
  }
  return bytes;
}

}  // namespace sampler::test
