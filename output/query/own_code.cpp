#include "output/query/own_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "output/profile/frames.h"
#include "output/profile/processes.h"
#include "output/query/provenance.h"

namespace sampler::output {
namespace {

// A function in one module.
struct Code {
  const Location* location = nullptr;
  const Function* function = nullptr;
  Provenance from;
  bool is_own = false;

  bool is(Provenance::Kind kind) const { return from.kind == kind; }
  bool is_managed() const { return function->kind == code::managed; }
};

// Weighs what each frame says of itself against the rest of the profile.
class Guess {
 public:
  // `of_lines` has the code of each line of each location, from `starts` on.
  Guess(const Profile& profile, std::vector<Code>& codes, const std::vector<std::size_t>& starts,
        const std::vector<Index>& of_lines)
      : profile_(profile), codes_(codes), starts_(starts), of_lines_(of_lines) {}

  void make() {
    for (Code& code : codes_) {
      code.from = provenance_of(profile_, *code.location, *code.function);
      code.is_own = code.is(Provenance::Kind::own);
    }
    judge_by_debug_information();
    adopt_libraries_named_after_programs();
    std::map<std::string_view, std::vector<const Stack*>> by_program;
    for (const Stack& stack : profile_.stacks)
      by_program[process_title(profile_.label_sets[stack.labels])].push_back(&stack);
    std::set<std::string_view> adopted;
    for (const auto& [title, stacks] : by_program) find_installed_program(stacks, adopted);
    for (Code& code : codes_) code.is_own = code.is_own || adopted.contains(code.from.package);
  }

 private:
  std::string_view unit_of(const Code& code) const {
    return code.is_managed() ? code.function->assembly : module_of(profile_, *code.location);
  }

  // People have the debug information of what they build, and seldom that of what they are given.
  void judge_by_debug_information() {
    std::set<std::string_view> with_lines;
    std::set<std::string_view> with_lines_in_main;
    bool assemblies_have_lines = false;
    bool expects_lines = false;
    for (const Code& code : codes_) {
      expects_lines = expects_lines || code.is_managed();
      if (code.function->file.empty() || !(code.is_own || code.is(Provenance::Kind::shared_library))) continue;
      with_lines.insert(unit_of(code));
      if (code.function->name == "main" && !code.is_managed()) with_lines_in_main.insert(unit_of(code));
      assemblies_have_lines = assemblies_have_lines || !code.function->assembly.empty();
      expects_lines = expects_lines || code.is_own;
    }
    for (Code& code : codes_) {
      const std::string_view unit = unit_of(code);
      if (code.is(Provenance::Kind::shared_library)) code.is_own = with_lines.contains(unit) || !expects_lines;
      const bool is_linked_in = code.function->file.empty() && with_lines_in_main.contains(unit);
      const bool is_bare_assembly = code.is_managed() && assemblies_have_lines && !with_lines.contains(unit);
      if (!unit.empty() && (is_linked_in || is_bare_assembly)) code.is_own = false;
    }
  }

  // As libcurl is for curl.
  void adopt_libraries_named_after_programs() {
    constexpr std::size_t most_programs = 100;
    std::set<std::string> signs;
    for (const Code& code : codes_) {
      const std::string_view program = module_of(profile_, *code.location);
      if (!code.is(Provenance::Kind::own) || code.is_managed() || program.size() < 4) continue;
      if (signs.size() < most_programs) signs.insert(fmt::format("/lib{}", program));
    }
    for (Code& code : codes_) {
      const bool is_library =
          code.is(Provenance::Kind::system_library) || code.is(Provenance::Kind::shared_library);
      if (!is_library || !code.location->mapping) continue;
      const std::string& path = profile_.mappings[*code.location->mapping].path;
      for (const std::string& sign : signs) code.is_own = code.is_own || path.find(sign) != std::string::npos;
    }
  }

  // From the leaf.
  template <typename Visit>
  void for_each_code(const Stack& stack, const Visit& visit) const {
    for (const Index location : stack.locations) {
      for (std::size_t at = starts_[location]; at < starts_[location + 1]; ++at) visit(codes_[of_lines_[at]]);
    }
  }

  struct Votes {
    double all = 0;
    double own = 0;
    double in_packages = 0;
    std::set<std::string_view> packages;
    std::map<std::string_view, double> entries;  // the outermost package of each stack
  };

  // The launcher of a managed program has no say.
  Votes count_votes(const std::vector<const Stack*>& stacks, bool is_managed) const {
    Votes votes;
    for (const Stack* stack : stacks) {
      bool has_own = false;
      bool has_package = false;
      const Code* entry = nullptr;
      for_each_code(*stack, [&](const Code& code) {
        if (code.is_managed() != is_managed) return;
        has_own = has_own || code.is_own;
        if (code.from.package.empty()) return;
        if (code.is(Provenance::Kind::package)) votes.packages.insert(code.from.package);
        has_package = has_package || code.is(Provenance::Kind::package);
        const bool is_inline_script = code.from.package == "<string>" || code.from.package == "<stdin>";
        const bool yields = code.is(Provenance::Kind::standard) && !is_inline_script;
        if (entry == nullptr || !yields || entry->is(Provenance::Kind::standard)) entry = &code;
      });
      const auto weight = static_cast<double>(stack->weight);
      votes.all += has_own || entry != nullptr ? weight : 0;
      votes.own += has_own ? weight : 0;
      votes.in_packages += has_package ? weight : 0;
      if (entry != nullptr) votes.entries[entry->from.package] += weight;
    }
    return votes;
  }

  // A program that has no code outside of packages was installed as one, as javac and tsc are.
  void find_installed_program(const std::vector<const Stack*>& stacks, std::set<std::string_view>& adopted) const {
    constexpr double stray = 0.01;
    constexpr double usual_entry = 0.1;
    Votes votes = count_votes(stacks, true);
    if (votes.all == 0) votes = count_votes(stacks, false);
    if (votes.own >= stray * votes.all) return;
    const bool is_inline_script = votes.entries["<string>"] + votes.entries["<stdin>"] >= votes.all / 2;
    if (votes.in_packages >= stray * votes.all && !is_inline_script) {
      adopted.merge(votes.packages);
      return;
    }
    for (const auto& [package, weight] : votes.entries) {
      if (weight >= usual_entry * votes.all) adopted.insert(package);
    }
  }

  const Profile& profile_;
  std::vector<Code>& codes_;
  const std::vector<std::size_t>& starts_;
  const std::vector<Index>& of_lines_;
};

}  // namespace

OwnCode::OwnCode(const Profile& profile, const std::vector<Pattern>& claims) : profile_(profile) {
  std::vector<Code> codes;
  std::vector<Index> of_lines;
  std::unordered_map<std::uint64_t, Index> known;
  for (const Location& location : profile.locations) {
    starts_.push_back(of_lines.size());
    const std::uint64_t module = location.mapping ? std::uint64_t{*location.mapping} + 1 : 0;
    for (const Line& line : location.lines) {
      const auto [entry, is_new] =
          known.try_emplace(module << 32 | line.function, static_cast<Index>(codes.size()));
      if (is_new) codes.push_back({&location, &profile.functions[line.function]});
      of_lines.push_back(entry->second);
    }
  }
  starts_.push_back(of_lines.size());
  if (claims.empty()) {
    Guess(profile, codes, starts_, of_lines).make();
  } else {
    for (Code& code : codes) code.is_own = is_claimed(profile, *code.location, *code.function, claims);
  }
  is_own_.reserve(of_lines.size());
  for (const Index code : of_lines) is_own_.push_back(codes[code].is_own);
}

std::optional<OwnCode::Frame> OwnCode::innermost(const Stack& stack) const {
  const Line* callee = nullptr;
  for (const Index location : stack.locations) {
    const std::vector<Line>& lines = profile_.locations[location].lines;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      if (has(location, line)) return Frame{&lines[line], callee};
      if (!is_marker(profile_.functions[lines[line].function].name)) callee = &lines[line];
    }
  }
  return std::nullopt;
}

}  // namespace sampler::output
