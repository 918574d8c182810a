#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/formats/differential.h"
#include "output/formats/folded.h"
#include "output/io/text_file.h"
#include "output/profile/interner.h"
#include "output/profile/limits.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

constexpr auto absent = std::string_view::npos;

struct Count {
  Weight whole = 0;
  Weight millionths = 0;
};

// A number that is too large stays too large, for the limit on sums to refuse.
std::optional<Count> parse_count(std::string_view text) {
  Count count;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count.whole);
  if (error == std::errc() && end == text.end()) return count;
  const auto number = parse_decimal(text);
  if (!number) return std::nullopt;
  const double whole = std::clamp(std::floor(*number), -1.0, 9e18);
  return Count{static_cast<Weight>(whole), std::llround((*number - std::floor(*number)) * one_count)};
}

struct CountedLine {
  std::string_view frames;
  std::string_view last_word;
  std::optional<Count> count;
};

CountedLine split_count(std::string_view line) {
  const std::size_t no_break = line.rfind("\u00a0");
  const std::size_t start =
      std::max(line.find_last_of(" \t") + 1, no_break == absent ? 0 : no_break + std::string_view("\u00a0").size());
  return {trimmed(line.substr(0, start)), line.substr(start),
          start > 0 ? parse_count(line.substr(start)) : std::nullopt};
}

// A thread may be called "#1", and lead a stack.
bool is_comment(std::string_view line, const CountedLine& split) {
  return trimmed(line).starts_with('#') &&
         (!split.count || (split.frames.starts_with("# ") && split.frames.find(';') == absent));
}

class Reader {
 public:
  Reader(std::string_view text, const Allowance& allowance, std::string_view side)
      : lines_(text), allowance_(allowance), side_(std::ranges::count(differential_sides, side) > 0 ? side : "") {
    allowance_.spend(text.size());
  }

  Profile read() {
    while (const auto line = lines_.next()) read_line(*line);
    differential_.refuse_if_sure();
    Profile profile = {{"samples", unit::count}, 1};
    if (std::ranges::any_of(millionths_, [](Weight part) { return part != 0; })) weigh_in_millionths(profile);
    for (const std::string& name : names_.items()) {
      profile.locations.push_back({std::nullopt, 0, {{static_cast<Index>(profile.functions.size())}}});
      profile.functions.push_back({printable(name)});
    }
    profile.label_sets.resize(stacks_.empty() ? 0 : 1);
    profile.stacks = std::move(stacks_);
    return profile;
  }

 private:
  void read_line(std::string_view line) {
    allowance_.spend(Allowance::per_part +
                     Allowance::per_frame * static_cast<std::size_t>(std::ranges::count(line, ';')));
    CountedLine split = split_count(line);
    if (is_comment(line, split)) return;
    if (!split.count) refuse_count(line, split.last_word);
    if (!side_.empty()) split = choose_side(line, split);
    const std::string_view frames = split.frames;
    const Count count = split.count.value();
    if (count.whole < 0)
      lines_.refuse("the count is negative", "give the two profiles to `sampler diff`, not their difference");
    if (side_.empty()) differential_.add(frames);
    if (count.whole == 0 && count.millionths == 0) return;
    try {
      total_ = limit::sum(total_, count.whole);
      add_stack(frames.empty() ? marker::unsampled : frames, count);
    } catch (const Error& error) {
      lines_.refuse(error.what(), error.remedy());
    }
  }

  CountedLine choose_side(std::string_view line, const CountedLine& last) const {
    // With the blanks at its start, which are all that a stack with no frames has.
    const auto size = static_cast<std::size_t>(last.frames.data() + last.frames.size() - line.data());
    CountedLine first = split_count(line.substr(0, last.frames.empty() ? 0 : size));
    if (!first.count) {
      lines_.refuse(quoted(line) + " does not end in two counts",
                    "a line of a differential file is like 'main;parse 12 15'");
    }
    if (side_ == differential_sides.back()) first.count = last.count;
    return first;
  }

  [[noreturn]] void refuse_count(std::string_view line, std::string_view last_word) const {
    const bool is_numeric = last_word != line && last_word.find_first_not_of("0123456789,.") == absent;
    if (is_numeric) {
      lines_.refuse(fmt::format("the count {} can be read in two ways, or in none", quoted(last_word)),
                    "write counts like 1234 or 1.5, with no mark for thousands");
    }
    try {
      lines_.refuse(quoted(line) + " does not end in a count",
                    stacks_.empty()
                        ? "give a pprof file, or folded stacks such as 'main;parse 12'"
                        : "a line is like 'main;parse 12'; was the file cut short, or a long line wrapped?");
    } catch (const Error& error) {
      if (!stacks_.empty() || line.find(';') != absent) throw;
      throw ForeignFile(error.what(), error.remedy());
    }
  }

  void add_stack(std::string_view frames, Count count) {
    // In a sorted file most of a line repeats the one before, and needs no looking up.
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(frames, last_frames_).in1 - frames.begin());
    const std::size_t known_end = frames.substr(0, same).rfind(';') + 1;
    path_.resize(static_cast<std::size_t>(std::ranges::count(frames.substr(0, known_end), ';')));
    last_frames_ = frames;
    for (std::string_view rest = frames.substr(known_end); !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(';'));
      const std::size_t known = names_.items().size();
      path_.push_back(names_.add(name.empty() ? marker::unnamed : name));
      if (path_.back() == known) allowance_.spend(2 * Allowance::per_part);
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
    limit::check(frame_count_ += path_.size(), limit::frames, "frames");
    limit::check(names_.items().size(), limit::parts, "names");
    limit::check(stacks_.size() + 1, limit::stacks, "stacks");
    stacks_.push_back({{path_.rbegin(), path_.rend()}, 0, static_cast<std::uint64_t>(count.whole), count.whole});
    millionths_.push_back(count.millionths);
  }

  // What rounding takes from one stack's samples goes to the next, so that the total is right.
  void weigh_in_millionths(Profile& profile) {
    profile.measure.unit = unit::millionths;
    profile.period = one_count;
    limit::product(total_ + static_cast<Weight>(stacks_.size()), one_count);
    Weight carried = one_count / 2;
    for (std::size_t index = 0; index < stacks_.size(); ++index) {
      Stack& stack = stacks_[index];
      stack.weight = stack.weight * one_count + millionths_[index];
      carried += millionths_[index];
      stack.samples += static_cast<std::uint64_t>(carried / one_count);
      carried %= one_count;
    }
  }

  TextLines lines_;
  Allowance allowance_;
  std::string_view side_;  // empty unless it is a differential file
  DifferentialDetector differential_;
  Interner<std::string> names_;
  std::vector<Stack> stacks_;
  std::vector<Weight> millionths_;  // by stack
  std::string_view last_frames_;
  std::vector<Index> path_;  // of `last_frames_`, root first
  std::size_t frame_count_ = 0;
  Weight total_ = 0;
};

}  // namespace

Profile read_folded(std::string_view text, const Allowance& allowance, std::string_view side) {
  return Reader(text, allowance, side).read();
}

bool starts_as_differential(std::string_view text) {
  // A list with no calls is more likely one of threads, such as "worker 1".
  if (text.find(';') == std::string_view::npos) return false;
  TextLines lines(text);
  while (const auto line = lines.next()) {
    const CountedLine split = split_count(*line);
    // A stack may have no frames.
    if (!is_comment(*line, split))
      return split.count && (split_count(split.frames).count || parse_count(split.frames));
  }
  return false;
}

}  // namespace sampler::output
