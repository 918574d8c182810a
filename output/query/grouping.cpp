#include "output/query/grouping.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "output/base/error.h"
#include "output/profile/core_use.h"
#include "output/profile/frames.h"
#include "output/profile/measures.h"
#include "output/profile/processes.h"

namespace sampler::output {
namespace {

bool is_label(Key key) { return key >= Key::thread; }
bool shows_every_frame(Key key) { return key <= Key::line; }

std::string_view kind_name(const Profile& profile, const Location& location, const Function& function) {
  switch (kind_of(profile, location, function)) {
    case CodeKind::kernel: return code::kernel;
    case CodeKind::managed: return code::managed;
    case CodeKind::runtime: return code::runtime;
    default: return location.mapping ? "native" : "";
  }
}

// Empty if it is not known.
std::string value_of(const Profile& profile, const Location& location, const Line& line, Key key) {
  const Function& function = profile.functions[line.function];
  switch (key) {
    case Key::line:
      if (function.file.empty() || line.number == 0) return {};
      return fmt::format("{} ({}:{})", function.name, function.file, line.number);
    case Key::file: return function.file;
    case Key::class_name: return function.kind.empty() ? std::string(scope_of(function.name)) : function.class_name;
    case Key::assembly: return function.assembly;
    case Key::tier: return function.tier;
    case Key::module: return std::string(module_of(profile, location));
    case Key::kind: return std::string(kind_name(profile, location, function));
    default: return function.name;
  }
}

// Threads of one process that share a name are told apart by their ids.
std::vector<std::string> thread_names(const std::vector<Labels>& label_sets) {
  std::map<std::pair<std::string_view, std::string_view>, std::set<std::string_view>> ids;
  const auto ids_like = [&](const Labels& labels) -> std::set<std::string_view>& {
    return ids[{label_of(labels, label::process_id), label_of(labels, label::thread)}];
  };
  for (const Labels& labels : label_sets) {
    if (labels.contains(label::thread_id)) ids_like(labels).insert(label_of(labels, label::thread_id));
  }
  std::vector<std::string> names;
  for (const Labels& labels : label_sets) {
    names.emplace_back(label_of(labels, label::thread));
    const std::string_view id = label_of(labels, label::thread_id);
    if (!id.empty() && (names.back().empty() || ids_like(labels).size() > 1))
      names.back() += fmt::format(" ({})", id);
  }
  return names;
}

// One for each set of labels; empty if it is not known.
std::vector<std::string> label_values(const Profile& profile, Key key) {
  if (key == Key::thread) return thread_names(profile.label_sets);
  std::vector<std::string> values;
  values.reserve(profile.label_sets.size());
  if (key == Key::pid) {
    const ProcessList processes(profile);
    for (Index labels = 0; labels < profile.label_sets.size(); ++labels)
      values.push_back(title_with_id(processes.of(labels).title, processes.of(labels).id));
  } else {
    const std::string_view name = key == Key::type     ? label::type
                                  : key == Key::holder ? label::holder
                                                       : name_of(key);
    for (const Labels& labels : profile.label_sets) values.emplace_back(label_of(labels, name));
  }
  return values;
}

}  // namespace

Grouping::Grouping(const Profile& profile, const TextOptions& options) : profile_(profile), key_(options.by) {
  // Native code is at the root of every managed stack, and would head these tables with a total of 100%.
  if (key_ == Key::assembly || key_ == Key::tier) only_at_leaf_ = index_of("");
  if (!is_label(key_)) name_frames();
  name_labels(options);
  names_ = distinct_.take();
}

Grouping::Grouping(const Profile& profile, const TextOptions& options, const Namesakes& namesakes)
    : Grouping(profile, options) {
  if (shows_every_frame(key_)) tell_apart(namesakes);
}

Index Grouping::index_of(std::string_view name) {
  has_data_ = has_data_ || !name.empty();
  return name.empty() ? distinct_.add(fmt::format("[no {}]", name_of(key_))) : distinct_.add(name);
}

void Grouping::name_frames() {
  for (const Location& location : profile_.locations) {
    starts_.push_back(of_locations_.size());
    const std::string& innermost = profile_.functions[location.lines.front().function].name;
    is_marker_.push_back(is_marker(innermost));
    is_runtime_row_.push_back(is_runtime_row(innermost));
    for (const Line& line : location.lines) {
      const std::string& function = profile_.functions[line.function].name;
      const std::string value = is_marker_.back() ? "" : value_of(profile_, location, line, key_);
      const bool keeps_name = value.empty() && (shows_every_frame(key_) || is_marker_.back());
      of_locations_.push_back(keeps_name ? distinct_.add(function.empty() ? marker::unnamed : function)
                                         : index_of(value));
    }
  }
  starts_.push_back(of_locations_.size());
}

// The first function of a name keeps its number, and the others get new ones.
void Grouping::tell_apart(const Namesakes& namesakes) {
  std::vector<std::optional<Index>> of_functions(namesakes.count());
  std::vector<bool> is_taken(names_.size());
  homes_.resize(names_.size());
  auto name = of_locations_.begin();
  for (const Location& location : profile_.locations) {
    for (const Line& line : location.lines) {
      Index& index = *name++;
      const bool names_line = key_ == Key::line && names_[index] != profile_.functions[line.function].name;
      if (names_line) continue;
      const Index function = namesakes.of(location, line);
      if (!of_functions[function]) {
        of_functions[function] = is_taken[index] ? static_cast<Index>(names_.size()) : index;
        if (is_taken[index]) names_.push_back(std::string(names_[index]));
        is_taken[index] = true;
        homes_.resize(names_.size());
        homes_[*of_functions[function]] = namesakes.home(function);
      }
      index = *of_functions[function];
    }
  }
}

const Home& Grouping::home_of(Index name) const {
  static const Home none;
  return name < homes_.size() ? homes_[name] : none;
}

void Grouping::name_labels(const TextOptions& options) {
  const std::vector<Labels>& sets = profile_.label_sets;
  const std::vector<std::string> values =
      is_label(key_) ? label_values(profile_, key_) : std::vector<std::string>();
  for (std::size_t index = 0; index < sets.size(); ++index) {
    std::vector<Index>& names = of_labels_.emplace_back();
    if (is_label(key_)) names.push_back(index_of(values[index]));
    std::optional<Index>& leaf = leaf_of_labels_.emplace_back();
    if (key_ == Key::kind && is_in_kernel_mode(sets[index])) leaf = index_of(code::kernel);
    for (const auto& [wanted, key] : {std::pair(options.threads, Key::thread), {options.processes, Key::process}}) {
      const auto found = sets[index].find(name_of(key));
      if (!wanted || key == key_ || found == sets[index].end()) continue;
      names.push_back(distinct_.add(found->second.empty() ? marker::unnamed : found->second));
    }
  }
}

std::span<const Index> Grouping::names_at(Index location) const {
  if (is_label(key_)) return {};
  return std::span(of_locations_).subspan(starts_[location], starts_[location + 1] - starts_[location]);
}

void Grouping::path_of(const Stack& stack, std::vector<Index>& path) const {
  path.clear();
  if (!is_label(key_)) {
    const bool every_frame = shows_every_frame(key_);
    if (const std::optional<Index> leaf = leaf_of_labels_[stack.labels]) path.push_back(*leaf);
    for (const Index location : stack.locations) {
      if (!every_frame && is_marker_[location]) continue;
      for (const Index name : names_at(location)) {
        if (name == only_at_leaf_ && !path.empty()) continue;
        if ((every_frame && !is_runtime_row_[location]) || path.empty() || path.back() != name)
          path.push_back(name);
      }
    }
    if (path.empty()) path.push_back(names_at(stack.locations.front()).front());
  }
  path.insert(path.end(), of_labels_[stack.labels].begin(), of_labels_[stack.labels].end());
}

void choose_measure(Profile& profile, const TextOptions& options) {
  const auto has_key = [&](const Profile& part) { return Grouping(part, {.by = options.by}).has_data(); };
  std::string name = options.measure;
  if (name.empty() && options.by >= Key::type && !has_key(profile)) {
    const auto found = std::ranges::find_if(profile.events, has_key);
    if (found != profile.events.end()) name = found->measure.name;
  }
  if (!name.empty()) profile = with_measure(std::move(profile), name);
}

void require_data(const Profile& profile, Key key) {
  const auto works = [&](Key tried) {
    return tried == Key::function || Grouping(profile, {.by = tried}).has_data();
  };
  if (profile.stacks.empty() || works(key)) return;
  std::vector<std::string_view> usable;
  for (std::size_t index = 0; index < key_names.size(); ++index) {
    if (works(static_cast<Key>(index))) usable.push_back(key_names[index]);
  }
  throw Error(
      fmt::format("the profile has no data for --by {}", name_of(key)),
      fmt::format("it has data for: {}{}", fmt::join(usable, ", "),
                  profile.mappings.empty() ? "; a .pb.gz file keeps more than folded stacks"
                  : key >= Key::type && !profile.measure.is_events() ? "; that key is for what --events records"
                                                                     : ""));
}

}  // namespace sampler::output
