#include "output/formats/folded.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sampler::output {
namespace {

void append_frame(std::string& stack, std::string_view frame) {
  if (!stack.empty()) stack += ';';
  const auto start = static_cast<std::ptrdiff_t>(stack.size());
  stack += frame.empty() ? "[unnamed]" : frame;
  std::replace(stack.begin() + start, stack.end(), ';', ':');
}

std::string text_of(const Profile& profile, const Location& location, bool with_lines) {
  std::string text;
  for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
    const Function& function = profile.functions[line->function];
    const bool has_line = with_lines && !function.file.empty() && line->number != 0;
    append_frame(text,
                 has_line ? fmt::format("{} ({}:{})", function.name, function.file, line->number) : function.name);
  }
  return text.empty() ? fmt::format("{:#x}", location.address) : text;
}

std::string root_of(const Labels& labels, const TextOptions& options) {
  std::string root;
  const auto append_label = [&](const char* key) {
    if (const auto found = labels.find(key); found != labels.end()) append_frame(root, found->second);
  };
  if (options.processes) append_label(label::process);
  if (options.threads) append_label(label::thread);
  return root;
}

}  // namespace

std::string write_folded(const Profile& profile, const TextOptions& options) {
  std::vector<std::string> texts;
  texts.reserve(profile.locations.size());
  for (const Location& location : profile.locations) texts.push_back(text_of(profile, location, options.lines));

  std::map<std::string, std::chrono::nanoseconds> times;
  for (const Stack& stack : profile.stacks) {
    std::string line = root_of(profile.label_sets[stack.labels], options);
    for (auto location = stack.locations.rbegin(); location != stack.locations.rend(); ++location) {
      line.append(line.empty() ? "" : ";").append(texts[*location]);
    }
    times[std::move(line)] += stack.time;
  }

  const auto period = std::max(profile.period, std::chrono::nanoseconds(1));
  std::vector<std::string> lines;
  while (!times.empty()) {
    auto entry = times.extract(times.begin());
    const auto count = (entry.mapped() + period / 2) / period;
    if (count > 0) lines.push_back(std::move(entry.key()) + fmt::format(" {}", count));
  }
  // With their counts, as `sort` would order them.
  std::ranges::sort(lines);
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

}  // namespace sampler::output
