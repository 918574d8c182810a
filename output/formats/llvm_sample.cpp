#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "output/base/error.h"
#include "output/formats/compiler_feedback.h"
#include "output/profile/limits.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

// Deeper inlining is left out, since the text is written by recursion.
constexpr std::size_t deepest_inlining = 200;

// Lines from the function's first, and which of the line's blocks.
using Site = std::pair<std::uint32_t, std::uint32_t>;

struct Body {
  double total = 0;
  std::map<Site, double> lines;
  std::map<Site, std::map<std::string_view, double>> calls;
  std::map<std::pair<Site, std::string>, Body> inlined;

  // How often it was entered is not known. Its first line that was caught running is the nearest thing.
  double entries() const {
    if (!inlined.empty() && (lines.empty() || inlined.begin()->first.first < lines.begin()->first))
      return inlined.begin()->second.entries();
    return lines.empty() ? 0 : lines.begin()->second;
  }
};

// Clang packs numbers into a discriminator: a zero as one set bit, and any other in 7 or 14 bits.
std::uint32_t take_component(std::uint32_t& packed) {
  const bool is_zero = (packed & 1) != 0;
  const bool is_long = (packed & 0x40) != 0;
  const std::uint32_t value = (packed >> 1 & 0x1f) | (is_long ? packed >> 2 & 0xfe0 : 0);
  packed >>= is_zero ? 1 : is_long ? 14 : 7;
  return is_zero ? 0 : value;
}

class SampleTables {
 public:
  explicit SampleTables(const Profile& profile) : profile_(profile) {
    std::map<Index, double> of_leaves;
    std::map<std::pair<Index, Index>, double> of_calls;
    for (const Stack& stack : profile.stacks) {
      const double samples = static_cast<double>(stack.weight) / static_cast<double>(profile.period);
      of_leaves[stack.locations[0]] += samples;
      if (stack.locations.size() > 1) of_calls[{stack.locations[1], stack.locations[0]}] += samples;
    }
    for (const auto& [leaf, samples] : of_leaves) add_instruction(profile.locations[leaf], samples);
    for (const auto& [call, samples] : of_calls) add_call(call.first, call.second, samples);
  }

  const std::map<std::string, Body>& functions() const { return functions_; }

 private:
  // The compiler looks a function up before it makes copies of it.
  std::string name_at(const Location& location, const Line& line) const {
    static const Pattern copies(R"(\.(llvm|cold|part|isra|constprop|lto_priv|specialized)(\.\d+)?)");
    std::string name(linker_name(profile_, location, line));
    copies.replace_all(name, "");
    const bool fits_syntax = name.find(' ') == std::string::npos && name.find_first_of("0123456789#[!") != 0;
    return fits_syntax ? name : "";
  }

  Site site_of(const Line& line) const {
    std::uint32_t packed = line.discriminator;
    return {(line.number - profile_.functions[line.function].start_line) & 0xffff, take_component(packed)};
  }

  // The function, and each inlined call down to the innermost. Empty if the debug information does not place it.
  std::vector<Body*> bodies_at(const Location& location) {
    const auto is_placed = [&](const Line& line) {
      return line.number != 0 && profile_.functions[line.function].start_line != 0 &&
             !name_at(location, line).empty();
    };
    if (location.lines.size() > deepest_inlining || !std::ranges::all_of(location.lines, is_placed)) return {};
    std::vector<Body*> bodies = {&functions_[name_at(location, location.lines.back())]};
    for (auto line = location.lines.rbegin() + 1; line != location.lines.rend(); ++line)
      bodies.push_back(&bodies.back()->inlined[{site_of(*(line - 1)), name_at(location, *line)}]);
    return bodies;
  }

  void add_instruction(const Location& location, double samples) {
    const std::vector<Body*> bodies = bodies_at(location);
    if (bodies.empty()) return;
    // An unrolled or vectorised instruction does the work of several rounds.
    std::uint32_t packed = location.lines.front().discriminator;
    take_component(packed);
    const double runs = samples * std::max(take_component(packed), 1U);
    // A line runs as often as its busiest instruction, however many it has.
    double& line = bodies.back()->lines[site_of(location.lines.front())];
    line = std::max(line, runs);
    for (Body* body : bodies) body->total += runs;
  }

  // The callee's entries are shared among its callers by the time that it ran for each.
  void add_call(Index from, Index to, double samples) {
    const Location& call = profile_.locations[from];
    const Location& leaf = profile_.locations[to];
    const auto [known_callee, is_new_callee] = callees_.try_emplace(to);
    if (is_new_callee) known_callee->second = functions_.find(name_at(leaf, leaf.lines.back()));
    const auto callee = known_callee->second;
    if (callee == functions_.end() || callee->second.total <= 0) return;
    const auto [caller, is_new_caller] = callers_.try_emplace(from);
    if (is_new_caller) caller->second = bodies_at(call);
    const std::vector<Body*>& bodies = caller->second;
    if (bodies.empty()) return;
    const double entries = callee->second.entries() * samples / callee->second.total;
    const auto [target, is_new] = bodies.back()->calls[site_of(call.lines.front())].try_emplace(callee->first);
    target->second += entries;
    if (is_new) limit::check_output(target_bytes_ += callee->first.size());
  }

  const Profile& profile_;
  std::map<std::string, Body> functions_;
  // By location, as each may be in many calls.
  std::map<Index, std::map<std::string, Body>::iterator> callees_;
  std::map<Index, std::vector<Body*>> callers_;
  std::size_t target_bytes_ = 0;
};

std::string count_text(double count) { return fmt::format("{:.0f}", std::ceil(std::min(count, 1e18))); }

std::string site_text(const Site& site, std::size_t depth) {
  return fmt::format("{:{}}{}{}:", "", depth, site.first, site.second != 0 ? fmt::format(".{}", site.second) : "");
}

// Returns the body's total, which takes in the calls that no sample caught in the act.
double write_body(const Body& body, std::size_t depth, std::string& text) {
  double total = 0;
  std::map<Site, double> lines = body.lines;
  for (const auto& [site, callees] : body.calls) lines.try_emplace(site);
  for (const auto& [site, samples] : lines) {
    std::string targets;
    double called = 0;
    if (const auto calls = body.calls.find(site); calls != body.calls.end()) {
      for (const auto& [callee, count] : calls->second) {
        targets += fmt::format(" {}:{}", callee, count_text(count));
        called += std::ceil(count);
      }
    }
    total += std::ceil(std::max(samples, called));
    text += fmt::format("{} {}{}\n", site_text(site, depth), count_text(std::max(samples, called)), targets);
  }
  for (const auto& [call, callee] : body.inlined) {
    std::string inner;
    const double of_callee = write_body(callee, depth + 1, inner);
    text += fmt::format("{} {}:{}\n{}", site_text(call.first, depth), call.second, count_text(of_callee), inner);
    total += of_callee;
  }
  return std::max(total, body.total);
}

}  // namespace

std::string write_llvm_sample(const Profile& profile) {
  const SampleTables builder(profile);
  if (builder.functions().empty() && !profile.stacks.empty()) {
    throw Error("the profile has no source lines to give the compiler, outside managed code and runtime libraries",
                "use the .pb.gz file of a program built with -gline-tables-only -fdebug-info-for-profiling, or -g");
  }
  std::multimap<double, std::string, std::greater<>> hottest_first;
  for (const auto& [name, body] : builder.functions()) {
    std::string lines;
    const double total = write_body(body, 1, lines);
    hottest_first.emplace(body.total,
                          fmt::format("{}:{}:{}\n{}", name, count_text(total), count_text(body.entries()), lines));
  }
  std::string text;
  for (const auto& [total, section] : hottest_first) text += section;
  return text;
}

}  // namespace sampler::output
