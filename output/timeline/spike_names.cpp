#include "output/timeline/spike_names.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "output/profile/frames.h"
#include "output/query/pattern.h"
#include "output/query/provenance.h"

namespace sampler::output {
namespace {

using StackWeights = std::unordered_map<Index, Weight>;

// The time of each function in some stacks.
class FunctionShares {
 public:
  struct Entry {
    double weight = 0;
    double depths = 0;  // weighted
  };

  void add(const Tracks& tracks, Index stack, Weight weight) {
    if (weight <= 0) return;
    const auto amount = static_cast<double>(weight);
    whole_ += amount;
    tracks.for_each_function(stack, [&](Index name, std::size_t depth) {
      Entry& entry = entries_[name];
      entry = {entry.weight + amount, entry.depths + amount * static_cast<double>(depth)};
    });
  }

  double whole() const { return whole_; }
  double share(Index name) const { return entries_.contains(name) ? entries_.at(name).weight / whole_ : 0; }
  // The outermost first.
  std::vector<Index> names_above(double least_share) const {
    std::vector<std::pair<double, Index>> by_depth;
    for (const auto& [name, entry] : entries_) {
      if (entry.weight >= least_share * whole_) by_depth.emplace_back(entry.depths / entry.weight, name);
    }
    std::ranges::sort(by_depth);
    std::vector<Index> names(by_depth.size());
    std::ranges::transform(by_depth, names.begin(), &std::pair<double, Index>::second);
    return names;
  }

 private:
  std::unordered_map<Index, Entry> entries_;
  double whole_ = 0;
};

// What a thread does outside its spikes.
struct Baseline {
  FunctionShares all;
  FunctionShares work;  // without waits for work; empty if that leaves too little to go by

  double share(Index name) const { return std::max(all.share(name), work.share(name)); }
};

class SpikeNamer {
 public:
  explicit SpikeNamer(const Tracks& tracks) : tracks_(tracks), origins_(names_.size()) {
    for (Index index = 0; index < tracks.profile.locations.size(); ++index) {
      const std::span<const Index> names = tracks.grouping.names_at(index);
      for (std::size_t line = 0; line < names.size(); ++line) origins_[names[line]] = {index, line};
    }
  }

  // They are all of one thread.
  void name(Index thread, const std::vector<Spike*>& spikes) const {
    std::vector<Span> spans;
    spans.reserve(spikes.size());
    for (const Spike* spike : spikes) spans.push_back(*spike);
    const Baseline usual = baseline_of(thread, joined(std::move(spans)));
    std::vector<StackWeights> stacks(spikes.size());
    std::vector<FunctionShares> shares(spikes.size());
    for (std::size_t index = 0; index < spikes.size(); ++index) {
      add_stacks(thread, *spikes[index], stacks[index]);
      std::erase_if(stacks[index],
                    [&](const auto& entry) { return !shows(*spikes[index], tracks_.states[entry.first]); });
      for (const auto& [stack, weight] : stacks[index]) shares[index].add(tracks_, stack, weight);
    }
    for (std::size_t index = 0; index < spikes.size(); ++index)
      describe(*spikes[index], stacks[index], shares[index], choose(*spikes[index], shares[index], usual, shares));
  }

 private:
  static bool shows(const Spike& spike, StackState state) {
    if (spike.kind == Spike::Kind::gc) return state == StackState::collecting;
    if (spike.kind == Spike::Kind::stall) return is_wait(state);
    if (spike.kind == Spike::Kind::queued) return !is_wait(state) && state != StackState::unsampled;
    return state == StackState::running || (spike.kind == Spike::Kind::change && is_wait(state));
  }

  void add_stacks(Index thread, const Span& span, StackWeights& stacks) const {
    for (const Slice* slice : tracks_.around(thread, span)) {
      if (const Weight weight = part_in(*slice, span).weight; weight > 0) stacks[slice->stack] += weight;
    }
  }

  Baseline baseline_of(Index thread, const std::vector<Span>& spikes) const {
    constexpr double fewest_samples = 8;
    // The edges of a spike are not exact.
    const Nanoseconds margin = std::max(10 * millisecond, 2 * std::min(tracks_.profile.period, one_second));
    std::vector<Span> widened;
    widened.reserve(spikes.size());
    for (const Span& span : spikes) widened.push_back({span.start - margin, span.end + margin});
    StackWeights in_spikes;
    for (const Span& span : joined(std::move(widened))) add_stacks(thread, span, in_spikes);
    Baseline usual;
    for (const Index stack : tracks_.of_threads[thread].stacks) {
      const StackState state = tracks_.states[stack];
      const Weight weight =
          tracks_.profile.stacks[stack].weight - (in_spikes.contains(stack) ? in_spikes[stack] : 0);
      if (state != StackState::unsampled) usual.all.add(tracks_, stack, weight);
      if (state != StackState::unsampled && !waits_for_work(state)) usual.work.add(tracks_, stack, weight);
    }
    const double least = fewest_samples * static_cast<double>(tracks_.profile.period);
    if (usual.work.whole() < least) usual.work = {};
    if (usual.all.whole() < least) usual.all = {};
    return usual;
  }

  template <typename Ask>
  auto ask_about(Index name, const Ask& ask) const {
    const Location& location = tracks_.profile.locations[origins_[name].first];
    return ask(tracks_.profile, location,
               tracks_.profile.functions[location.lines[origins_[name].second].function]);
  }

  bool is_own(Index name) const { return ask_about(name, is_own_code); }

  bool is_main(Index name) const { return names_[name] == "main" || names_[name] == "main.main"; }

  // With a name that a programmer knows.
  bool is_named(Index name) const {
    const CodeKind kind = ask_about(name, kind_of);
    return kind != CodeKind::kernel && kind != CodeKind::wait && kind != CodeKind::unknown &&
           !is_marker(names_[name]);
  }

  // The outermost first.
  static std::vector<Index> set_apart(const FunctionShares& inside, const Baseline& usual) {
    constexpr double least_rise = 0.3;
    if (usual.all.whole() == 0) return {};
    std::vector<Index> names = inside.names_above(least_rise);
    const auto rise = [&](Index name) { return inside.share(name) - usual.share(name); };
    const double most = names.empty() ? 0 : rise(std::ranges::max(names, {}, rise));
    std::erase_if(names, [&](Index name) { return rise(name) < std::max(least_rise, 0.85 * most); });
    return names;
  }

  // For a spike that is only more of the usual, or has nothing to be compared with.
  std::optional<Index> most_telling(const Spike& spike, const FunctionShares& inside) const {
    std::vector<Index> names = inside.names_above(0.6);
    std::erase_if(names, [&](Index name) { return !is_named(name); });
    std::vector<Index> own = names;
    std::erase_if(own, [&](Index name) { return !is_own(name); });
    if (own.empty()) return names.empty() ? std::nullopt : std::optional(names.back());
    if (spike.kind == Spike::Kind::stall) return own.back();
    // A thread's first function is under all that it does.
    const auto work = std::find_if(own.begin() + 1, own.end(), [&](Index name) { return !is_main(name); });
    return work != own.end() ? *work : own.back();
  }

  // A dispatcher that the usual work is too light to show may still be under other spikes, which then part from
  // this one. What it shares with those is dropped, if the program's own code is left.
  void drop_dispatchers(std::vector<Index>& names, const std::vector<FunctionShares>& spikes) const {
    for (const FunctionShares& other : spikes) {
      const auto fork = std::ranges::find_if(names, [&](Index name) { return other.share(name) < 0.1; });
      if (std::any_of(fork, names.end(), [&](Index name) { return is_own(name); }))
        names.erase(names.begin(), fork);
    }
  }

  // `spikes` are all of that thread.
  std::optional<Index> choose(const Spike& spike, const FunctionShares& inside, const Baseline& usual,
                              const std::vector<FunctionShares>& spikes) const {
    static const Pattern collects("GC|[cC]ollect|gc_|Scaveng|Evac");
    const auto first_in = [](const std::vector<Index>& names, const auto& fits) {
      const auto found = std::ranges::find_if(names, fits);
      return found != names.end() ? std::optional(*found) : std::nullopt;
    };
    if (spike.kind == Spike::Kind::queued) return std::nullopt;
    std::vector<Index> apart = set_apart(inside, usual);
    if (spike.kind == Spike::Kind::gc) {
      const auto own = first_in(apart, [&](Index name) { return is_own(name); });
      return own ? own : first_in(inside.names_above(0.3), [&](Index name) {
        return is_named(name) && collects.matches(names_[name]);
      });
    }
    drop_dispatchers(apart, spikes);
    if (const auto own = first_in(apart, [&](Index name) { return is_own(name) && !is_main(name); })) return own;
    if (const auto named = first_in(apart, [&](Index name) { return is_named(name); })) return named;
    if (!apart.empty() && spike.kind != Spike::Kind::stall) return apart.front();
    return most_telling(spike, inside);
  }

  std::vector<Index> heaviest_path(const StackWeights& stacks, std::optional<Index> through) const {
    std::map<std::vector<Index>, Weight> paths = {{{}, 0}};
    for (const auto& [stack, weight] : stacks) {
      const std::span<const Index> path = tracks_.paths[stack];
      if (!through || std::ranges::count(path, *through) > 0) paths[{path.begin(), path.end()}] += weight;
    }
    return std::ranges::max_element(paths, {}, [](const auto& entry) { return entry.second; })->first;
  }

  void describe(Spike& spike, const StackWeights& stacks, const FunctionShares& inside,
                std::optional<Index> chosen) const {
    const std::vector<Index> path = heaviest_path(stacks, chosen);
    for (const Index name : path) spike.stack.push_back(names_[name]);
    if (spike.kind == Spike::Kind::queued) {
      spike.name = without_core;
      return;
    }
    if (spike.kind == Spike::Kind::stall && !path.empty()) spike.wait = spike.stack.back();
    spike.name = chosen                          ? names_[*chosen]
                 : spike.kind == Spike::Kind::gc ? "[garbage collection]"
                 : path.empty()                  ? std::string(off_cpu)
                                                 : spike.stack.back();
    for (auto name = std::find(path.begin(), path.end(), chosen); name != path.end(); ++name) {
      const bool is_new = *name != chosen && std::ranges::count(spike.callees, names_[*name]) == 0;
      if (is_new && is_own(*name) && inside.share(*name) >= 0.5) spike.callees.push_back(names_[*name]);
    }
    if (chosen && is_own(*chosen)) return;
    for (auto name = path.begin(); name != path.end() && *name != chosen; ++name) {
      if (is_own(*name)) spike.caller = names_[*name];
    }
  }

  const Tracks& tracks_;
  const std::vector<std::string>& names_ = tracks_.grouping.names();
  std::vector<std::pair<Index, std::size_t>> origins_;  // for each name, a location and a line that has it
};

}  // namespace

void name_spikes(const Tracks& tracks, std::vector<Spike>& spikes) {
  if (spikes.empty()) return;
  std::map<Index, std::vector<Spike*>> by_thread;
  for (Spike& spike : spikes) by_thread[spike.threads.front()].push_back(&spike);
  const SpikeNamer namer(tracks);
  for (const auto& [thread, some] : by_thread) namer.name(thread, some);
}

}  // namespace sampler::output
