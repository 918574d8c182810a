#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "output/profile/interner.h"
#include "output/profile/profile.h"
#include "output/query/namesakes.h"
#include "output/query/pattern.h"

namespace sampler::output {

enum class Key : std::uint8_t {
  function,
  line,
  file,
  class_name,
  module,
  assembly,
  kind,
  tier,
  // From here on each is a label of the whole stack.
  thread,
  process,
  pid,
  state,
  appdomain,
  gc,
  activity,
  gil,
  type,
  holder,
};

constexpr std::array<std::string_view, 18> key_names = {
    "function", "line", "file",  "class",     "module", "assembly", "kind", "tier", "thread",
    "process",  "pid",  "state", "appdomain", "gc",     "activity", "gil",  "type", "holder"};

constexpr std::string_view name_of(Key key) { return key_names[static_cast<std::size_t>(key)]; }

// Whether its names are made like those of functions.
constexpr bool names_code(Key key) { return key <= Key::line || key == Key::class_name || key == Key::type; }

// How stacks are shown as text.
struct TextOptions {
  bool processes = false;
  bool threads = false;
  Key by = Key::function;
  std::string measure;       // empty means the profile's own
  std::vector<Pattern> own;  // the modules and files that are the program's; empty means that they are guessed
};

// Turns the stacks of a profile into lists of names: of functions, of modules, of the thread, and so on.
class Grouping {
 public:
  // Functions of one name are one.
  Grouping(const Profile& profile, const TextOptions& options);
  // They are told apart, so a name may be in `names` more than once.
  Grouping(const Profile& profile, const TextOptions& options, const Namesakes& namesakes);

  const std::vector<std::string>& names() const { return names_; }
  // Empty unless the name is that of a function, and functions are told apart.
  const Home& home_of(Index name) const;
  std::string title_of(Index name) const { return qualified(names_[name], home_of(name)); }

  // Leaf first, and never empty. Unless the key is a function or a line, a name that repeats is given once, and
  // markers are left out. A runtime's row that repeats is always given once.
  void path_of(const Stack& stack, std::vector<Index>& path) const;

  // One for each of the location's lines; none if the key is a label.
  std::span<const Index> names_at(Index location) const;

  // False if every name stands for "not known".
  bool has_data() const { return has_data_; }

 private:
  void name_frames();
  void tell_apart(const Namesakes& namesakes);
  void name_labels(const TextOptions& options);
  Index index_of(std::string_view name);

  const Profile& profile_;
  Key key_;
  Interner<std::string> distinct_;  // until all are known
  std::vector<std::string> names_;
  std::vector<Home> homes_;  // by name; may be shorter
  std::optional<Index> only_at_leaf_;
  bool has_data_ = false;
  // Location N has the names from starts_[N] to starts_[N + 1].
  std::vector<std::size_t> starts_;
  std::vector<Index> of_locations_;
  std::vector<bool> is_marker_;  // by location
  std::vector<bool> is_runtime_row_;
  std::vector<std::vector<Index>> of_labels_;
  std::vector<std::optional<Index>> leaf_of_labels_;  // a name that the labels put beneath all frames
};

// Leaves only the measure that `options` name. If they name none, and their key is one that only events have, it is
// the first of those that has data for it. Throws Error.
void choose_measure(Profile& profile, const TextOptions& options);

// Throws Error, which lists the keys that would work, if the profile has stacks but no data for `key`.
void require_data(const Profile& profile, Key key);

}  // namespace sampler::output
