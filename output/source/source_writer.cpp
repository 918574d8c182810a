#include "output/source/source_writer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "output/base/text.h"
#include "output/profile/amounts.h"
#include "output/reports/report_head.h"
#include "output/source/source_text.h"

namespace sampler::output {
namespace {

std::string_view text_of_line(const SourceText& source, std::uint32_t number) {
  const auto found = source.lines.find(number);
  return found != source.lines.end() ? std::string_view(found->second) : std::string_view();
}

// A profile does not say where a function ends. A blank line, or one as far left as its first, most likely does.
std::uint32_t likely_last_line(const Listing& listing, const SourceText& source, std::uint32_t most) {
  const auto indent_of = [&](std::uint32_t number) { return text_of_line(source, number).find_first_not_of(' '); };
  const std::uint32_t start = listing.function->start_line;
  const std::size_t outer = source.lines.contains(start) ? indent_of(start) : 0;
  std::uint32_t last = listing.lines.rbegin()->first;
  for (; most > 0 && source.lines.contains(last + 1) && indent_of(last) > outer; --most) ++last;
  return last;
}

// Those with samples, a few around each, and the function's first.
std::set<std::uint32_t> lines_to_show(const Listing& listing, const SourceText& source) {
  constexpr std::uint32_t context = 3;
  const std::uint32_t start = listing.function->start_line;
  const std::uint32_t last = source.lines.empty() ? 0 : likely_last_line(listing, source, context);
  std::set<std::uint32_t> shown;
  for (const auto& [number, shares] : listing.lines) {
    shown.insert(number);
    if (number == 0 || number > last) continue;
    const std::uint32_t first = std::max(number - std::min(number - 1, context), start <= number ? start : 1);
    for (std::uint32_t near = first; near <= std::min(number + context, last); ++near) shown.insert(near);
  }
  if (source.lines.contains(start)) shown.insert(start);
  return shown;
}

std::string listing_text(const Listing& listing, const SourceText& source, const Tally& all, std::size_t width) {
  const auto share = [&](const Tally& part) { return part.weight > 0 ? format_share(share_of(part, all)) : ""; };
  const auto hottest =
      std::ranges::max_element(listing.lines, {}, [](const auto& line) { return line.second.total.weight; });
  std::string text = "   self   total    line\n";
  std::uint32_t previous = 0;
  for (const std::uint32_t number : lines_to_show(listing, source)) {
    const auto found = listing.lines.find(number);
    const Listing::Shares shares = found != listing.lines.end() ? found->second : Listing::Shares();
    if (previous != 0 && number > previous + 1 && !source.lines.empty()) text += fmt::format("{:>23}\n", "...");
    previous = number;
    std::string line = fmt::format("{:>7} {:>7} {} {:>5}  {}", share(shares.self), share(shares.total),
                                   found == hottest ? '>' : ' ', number != 0 ? std::to_string(number) : "?",
                                   number != 0 ? text_of_line(source, number) : "[line not known]");
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(width > 0 ? shortened(line, width) : line).push_back('\n');
  }
  if (!listing.function->assembly.empty() && listing.whole.self.weight < listing.whole.total.weight / 2)
    text += "Where the JIT has inlined a call, it may give it the line of a nearby statement, or none\n";
  return text;
}

nlohmann::ordered_json listing_json(const Listing& listing, const SourceText& source, const Tally& all) {
  using Value = nlohmann::ordered_json;
  constexpr std::array states = {"found", "modified", "changed", "missing", "no_lines"};
  Value row = {{"name", listing.function->name},
               {"self", share_of(listing.whole.self, all)},
               {"total", share_of(listing.whole.total, all)}};
  if (!listing.home.module.empty()) row["module"] = listing.home.module;
  if (!listing.function->file.empty()) row["file"] = listing.function->file;
  row["source"] = states.at(static_cast<std::size_t>(source.state));
  row["source_path"] = source.path.empty() ? Value() : Value(source.path);
  row["lines"] = Value::array();
  for (const auto& [number, shares] : listing.lines) {
    row["lines"].push_back({{"line", number != 0 ? Value(number) : Value()},
                            {"self", share_of(shares.self, all)},
                            {"total", share_of(shares.total, all)},
                            {"text", source.lines.contains(number) ? Value(source.lines.at(number)) : Value()}});
  }
  return row;
}

}  // namespace

std::string write_source(const Profile& profile, double kept, const ReportOptions& options,
                         const std::vector<std::string>& folders, const Style& style) {
  Tally all;
  for (const Stack& stack : profile.stacks) all += Tally(stack);
  const Pattern& pattern = options.subject.value();
  std::vector<Listing> listings = find_listings(profile, pattern, options.text.own);
  const std::size_t matches = listings.size();
  std::erase_if(listings,
                [&](const Listing& of) { return share_of(of.whole.total, all) < options.cutoff.threshold; });
  if (options.cutoff.top != 0) listings.resize(std::min(listings.size(), options.cutoff.top));
  const std::size_t left_out = matches - listings.size();
  SourceFinder finder(folders);

  if (style.kind == Style::Kind::json) {
    nlohmann::ordered_json json = report_head(profile, kept, options);
    for (const Listing& listing : listings)
      json["rows"].push_back(listing_json(listing, read_source(profile, listing, finder), all));
    json["rows_left_out"] = left_out;
    return json.dump(2) + "\n";
  }
  std::vector<std::string> names;
  names.reserve(listings.size());
  for (const Listing& listing : listings) names.push_back(listing.function->name);
  names = styled_functions(names, style);
  std::string text = report_heading(profile, kept);
  for (std::size_t index = 0; index < listings.size(); ++index) {
    const Listing& listing = listings[index];
    const SourceText source = read_source(profile, listing, finder);
    const std::string& file = source.path.empty() ? listing.function->file : source.path;
    text += fmt::format("\n{} takes {}{}{}\n", names[index], format_share(share_of(listing.whole.total, all)),
                        file.empty() ? "" : ", in ", file.empty() ? "" : styled_name(file, style));
    std::string block = source.remark.empty() ? "" : source.remark + "\n";
    if (source.state != SourceText::State::no_lines)
      block += listing_text(listing, source, all, style.kind == Style::Kind::text ? style.width : 0);
    text += styled_block(block, style);
  }
  if (left_out > 0)
    text += fmt::format("\n{} left out by --top or --threshold\n", format_count(left_out, "more function"));
  if (matches == 0) text += nothing_matches(profile, pattern, style);
  return text;
}

}  // namespace sampler::output
