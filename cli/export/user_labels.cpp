#include "cli/export/user_labels.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "cli/usage_error.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

// Each thread of a profile has its own copy of them.
constexpr std::size_t most_user_labels = 16;
constexpr std::size_t longest_label_key = 64;
constexpr std::size_t longest_label_value = 256;

bool is_own_label(std::string_view key) {
  using namespace output::label;
  constexpr std::array own = {process,  process_id, title, thread,   thread_id, state, cpu_mode, wait,
                              waits_on, domain,     gc,    activity, gil,       type,  holder};
  return std::ranges::find(own, key) != own.end();
}

// The rule is that of Prometheus, which Pyroscope and Parca follow.
void check_label_key(const std::string& key) {
  static const RE2 name("[A-Za-z_][A-Za-z0-9_]*");
  if (key.size() > longest_label_key) {
    throw UsageError(fmt::format("a key of --label is longer than {} bytes, which is the limit", longest_label_key),
                     "choose a shorter one");
  }
  if (!RE2::FullMatch(key, name) || key.starts_with("__")) {
    throw UsageError(fmt::format("'{}' cannot be a key of --label", key),
                     "use letters, digits and _, and start with neither a digit nor __");
  }
  if (is_own_label(key)) {
    throw UsageError(fmt::format("sampler sets the label '{}' itself", key),
                     fmt::format("choose another key, such as app_{}", key));
  }
}

void check_label_value(const std::string& key, const std::string& value) {
  // In a pprof file, an empty value is no label.
  if (value.empty())
    throw UsageError(fmt::format("--label '{}' has no value", key), "give it one, or leave the label out");
  if (value.size() > longest_label_value) {
    throw UsageError(fmt::format("the value of --label '{}' is longer than {} bytes, which is the limit", key,
                                 longest_label_value),
                     "choose a shorter one");
  }
  if (output::printable(value) != value) {
    throw UsageError(fmt::format("the value of --label '{}' is not plain text", key),
                     "write it in UTF-8, on one line and with no control characters");
  }
}

}  // namespace

void parse_label(const std::string& text, UserLabels& labels) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw UsageError(fmt::format("--label '{}' has no {}", text, equals == 0 ? "key" : "="),
                     "write it as KEY=VALUE, like --label region=eu");
  }
  const std::string key = text.substr(0, equals);
  const std::string value = text.substr(equals + 1);
  check_label_key(key);
  check_label_value(key, value);
  if (!labels.emplace(key, value).second)
    throw UsageError(fmt::format("--label '{}' is given twice", key), "give each key one value");
  if (labels.size() > most_user_labels) {
    throw UsageError(fmt::format("there are more than {} labels, which is the limit", most_user_labels),
                     "leave some out");
  }
}

void label_samples(output::Profile& profile, const UserLabels& labels) {
  output::for_each_measure(profile, [&](output::Profile& part) {
    for (output::Labels& set : part.label_sets) set.insert(labels.begin(), labels.end());
  });
}

std::string labels_json(const UserLabels& labels) {
  std::vector<std::string> members;
  for (const auto& [key, value] : labels)
    members.push_back(output::json_string(key) + ":" + output::json_string(value));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

}  // namespace sampler::cli
