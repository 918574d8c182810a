#include <fmt/core.h>

#include <unordered_map>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/formats/pprof_fields.h"
#include "output/formats/pprof_timeline.h"
#include "output/formats/pprof_values.h"
#include "output/formats/proto_message.h"
#include "output/profile/amounts.h"
#include "output/profile/frames.h"
#include "output/profile/interner.h"
#include "output/profile/limits.h"
#include "output/profile/measures.h"
#include "output/profile/unused_parts.h"

namespace sampler::output {
namespace {

using std::chrono::nanoseconds;

constexpr std::size_t most_types = 100;

[[noreturn]] void refuse(const std::string& fault) {
  throw Error(fault, "copy or record it again, as a binary file");
}

// Every release has written its comment, which is JSON, as the last string.
bool ends_as_ours(std::string_view bytes) {
  const std::string_view end = bytes.substr(bytes.size() - std::min(bytes.size(), gzip_end_size));
  for (std::size_t start = end.size(); start-- > 0;) {
    if (end[start] == '{' && is_stored_comment(end.substr(start))) return true;
  }
  return false;
}

// Where each id of a file stands in our list. Most writers count from 1.
class Ids {
 public:
  void add(std::uint64_t id) {
    limit::check(++count_, limit::parts, "functions, locations or mappings");
    if (id != count_ || !scattered_.empty()) scattered_[id] = static_cast<Index>(count_ - 1);
    if (scattered_.empty()) in_order_ = count_;
  }

  Index index_of(std::uint64_t id) const {
    if (id - 1 < in_order_) return static_cast<Index>(id - 1);
    const auto found = scattered_.find(id);
    if (found == scattered_.end()) refuse("the pprof data refers to a part that it lacks");
    return found->second;
  }

 private:
  std::size_t count_ = 0;
  std::size_t in_order_ = 0;
  std::unordered_map<std::uint64_t, Index> scattered_;
};

class PprofReader {
 public:
  PprofReader(std::string_view bytes, const Allowance& allowance, std::string_view wanted)
      : root_(bytes), allowance_(allowance), wanted_(wanted) {}

  Profile read() try {
    if (ends_as_ours(root_.bytes())) allowance_.lift();
    allowance_.spend(root_.bytes().size());
    read_head();
    for_each(field::profile::mapping, [&](const ProtoMessage& message) { read_mapping(message); });
    for_each(field::profile::function, [&](const ProtoMessage& message) { read_function(message); });
    for_each(field::profile::location, [&](const ProtoMessage& message) { read_location(message); });
    for_each(field::profile::sample, [&](const ProtoMessage& message) { read_stack(message); });
    profile_.label_sets = label_sets_.take();
    for_each(field::profile::timeline, [&](const ProtoMessage& message) { read_timeline(message); });
    share_lists();
    return std::move(profile_);
  } catch (const LaterVersion&) {
    throw;
  } catch (const NoSuchMeasure&) {
    throw;
  } catch (const Error& error) {
    throw Error(at_place(error.what()), error.remedy());
  } catch (const protozero::end_of_buffer_exception&) {
    refuse(at_place("the pprof data is cut short"));
  } catch (const protozero::exception&) {
    refuse(at_place("the pprof data is damaged"));
  }

 private:
  // One of the measures that are read.
  struct Column {
    PprofValues values;
    Weight weight = 0;
    Weight samples = 0;
  };

  Profile& profile_of(std::size_t column) { return column == 0 ? profile_ : profile_.events[column - 1]; }

  std::string at_place(std::string_view fault) const {
    return fmt::format("byte {}: {}", format_count(place_, ""), fault);
  }

  template <typename Read>
  void for_each(std::uint32_t tag, const Read& read_one) {
    root_.for_each_part(tag, [&](const ProtoMessage& message) {
      place_ = static_cast<std::size_t>(message.bytes().data() - root_.bytes().data());
      read_one(message);
    });
  }

  std::string text(std::uint64_t id) {
    if (id >= strings_.size()) refuse("the pprof data refers to a string that it lacks");
    allowance_.spend(strings_[id].size());
    limit::check(text_bytes_ += strings_[id].size(), limit::file_bytes, "bytes of names");
    return printable(strings_[id]);
  }

  std::string text(const ProtoMessage& message, std::uint32_t tag) { return text(message.number(tag)); }

  static std::uint32_t small(const ProtoMessage& message, std::uint32_t tag) {
    return static_cast<std::uint32_t>(message.number(tag));
  }

  Measure measure_of(std::string_view bytes) {
    return {text(ProtoMessage(bytes), field::value_type::type), text(ProtoMessage(bytes), field::value_type::unit)};
  }

  // One pass over the whole file, so a fault in its framing shows here, with its place.
  void read_head() {
    std::unordered_map<std::uint32_t, std::uint64_t> numbers;
    std::vector<std::string_view> types;
    std::string_view period_type;
    std::size_t stacks = 0;
    root_.for_each_field(
        [&](std::uint32_t tag, std::uint64_t number) { numbers[std::min<std::uint32_t>(tag, 99)] = number; },
        [&](std::uint32_t tag, std::string_view part) {
          place_ = static_cast<std::size_t>(part.end() - root_.bytes().begin());
          allowance_.spend(Allowance::per_part);
          if (tag == field::profile::string_table) strings_.push_back(part);
          if (tag == field::profile::sample_type) types.push_back(part);
          if (tag == field::profile::period_type) period_type = part;
          limit::check(stacks += tag == field::profile::sample ? 1 : 0, limit::stacks, "stacks");
          limit::check(strings_.size(), limit::parts, "names");
          limit::check(types.size(), most_types, "kinds of value");
        });
    // Writers put these last.
    if (strings_.empty()) refuse("the pprof data is cut short: it has no names");
    profile_.stacks.reserve(stacks);
    profile_.started = nanoseconds(numbers[field::profile::time_nanos]);
    profile_.duration = nanoseconds(numbers[field::profile::duration_nanos]);
    root_.for_each_number(field::profile::comment, [&](std::uint64_t id) {
      allowance_.spend(Allowance::per_part);
      const std::string comment = text(id);
      if (!is_stored_comment(comment)) return;
      StoredFacts facts = parse_stored_comment(comment);
      profile_.statistics = std::move(facts.statistics);
      profile_.host = std::move(facts.host);
      is_ours_ = true;
    });

    std::vector<Measure> measures;
    measures.reserve(types.size());
    for (const std::string_view type : types) measures.push_back(measure_of(type));
    const std::size_t usual = default_column(measures, text(numbers[field::profile::default_sample_type]));
    const std::size_t first = wanted_.empty() || is_ours_ ? usual : column_named(measures, wanted_);
    const PprofValues values(measures, first, measure_of(period_type),
                             static_cast<Weight>(numbers[field::profile::period]));
    columns_ = {{values}};
    profile_.measure = values.measure();
    profile_.period = values.period();
    if (is_ours_) add_event_columns(measures);
  }

  void add_event_columns(const std::vector<Measure>& types) {
    for (const EventMeasure& known : event_measures()) {
      const auto found = std::ranges::find(types, known.measure);
      if (found == types.end() || known.measure.name == profile_.measure.name) continue;
      columns_.push_back({{types, static_cast<std::size_t>(found - types.begin()), known.measure, known.period}});
      profile_.events.push_back({known.measure, known.period});
    }
  }

  void share_lists() {
    for (Profile& events : profile_.events) {
      events.mappings = profile_.mappings;
      events.functions = profile_.functions;
      events.locations = profile_.locations;
      events.label_sets = profile_.label_sets;
    }
    if (!profile_.events.empty()) for_each_measure(profile_, drop_unused_parts);
  }

  void read_mapping(const ProtoMessage& message) {
    mappings_.add(message.number(field::mapping::id));
    profile_.mappings.push_back({text(message, field::mapping::filename), text(message, field::mapping::build_id),
                                 message.number(field::mapping::memory_start),
                                 message.number(field::mapping::memory_limit),
                                 message.number(field::mapping::file_offset)});
  }

  void read_function(const ProtoMessage& message) {
    functions_.add(message.number(field::function::id));
    Function function = {text(message, field::function::name), text(message, field::function::system_name),
                         text(message, field::function::filename), small(message, field::function::start_line)};
    if (message.number(field::function::kind) != 0) {
      function.kind = text(message, field::function::kind);
      function.tier = text(message, field::function::tier);
      function.class_name = text(message, field::function::class_name);
      function.assembly = text(message, field::function::assembly);
    }
    if (function.name.empty()) function.name = function.system_name;
    profile_.functions.push_back(std::move(function));
  }

  Line line_named(std::string name) {
    profile_.functions.push_back({std::move(name)});
    return {static_cast<Index>(profile_.functions.size() - 1)};
  }

  void read_location(const ProtoMessage& message) {
    locations_.add(message.number(field::location::id));
    Location& location = profile_.locations.emplace_back();
    if (const std::uint64_t id = message.number(field::location::mapping_id))
      location.mapping = mappings_.index_of(id);
    const std::size_t path_size = location.mapping ? profile_.mappings[*location.mapping].path.size() : 0;
    location.address = message.number(field::location::address);
    message.for_each_part(field::location::line, [&](const ProtoMessage& line) {
      location.lines.push_back({functions_.index_of(line.number(field::line::function_id)),
                                small(line, field::line::line), small(line, field::line::discriminator)});
      // A view works on about half of this text, for each line anew.
      const Function& function = profile_.functions[location.lines.back().function];
      allowance_.spend(sizeof(Line) +
                       (function.name.size() + function.system_name.size() + function.file.size() +
                        function.class_name.size() + function.assembly.size() + function.tier.size() + path_size) /
                           2);
    });
    if (!location.lines.empty()) return;
    allowance_.spend(sizeof(Function) + path_size);
    const std::string module = shortened(module_of(profile_, location), 255);
    const Mapping* mapping = location.mapping ? &profile_.mappings[*location.mapping] : nullptr;
    location.lines = {line_named(
        mapping == nullptr || module.empty()
            ? fmt::format("{:#x}", location.address)
            : fmt::format("{}+{:#x}", module, location.address - mapping->start + mapping->file_offset))};
  }

  // Most samples repeat the labels of an earlier one, byte for byte.
  Index labels_of(const ProtoMessage& sample) {
    label_bytes_.clear();
    sample.for_each_part(field::sample::label,
                         [&](const ProtoMessage& label) { (label_bytes_ += label.bytes()) += '\0'; });
    const auto [known, is_new] = label_sets_by_bytes_.try_emplace(label_bytes_);
    if (!is_new) return known->second;
    Labels labels;
    sample.for_each_part(field::sample::label, [&](const ProtoMessage& label) {
      allowance_.spend(Allowance::per_part);
      const auto number = static_cast<std::int64_t>(label.number(field::label::num));
      labels[text(label, field::label::key)] =
          number != 0 ? std::to_string(number) : text(label, field::label::str);
    });
    return known->second = label_sets_.add(std::move(labels));
  }

  Index no_stack() {
    if (!no_stack_) {
      no_stack_ = static_cast<Index>(profile_.locations.size());
      profile_.locations.push_back({std::nullopt, 0, {line_named(std::string(marker::unsampled))}});
    }
    return *no_stack_;
  }

  void read_stack(const ProtoMessage& message) {
    path_.clear();
    message.for_each_number(field::sample::location_id, [&](std::uint64_t id) {
      path_.push_back(locations_.index_of(id));
      const std::size_t frames = profile_.locations[path_.back()].lines.size();
      allowance_.spend(frames * Allowance::per_frame);
      frame_count_ += frames;
      if (frame_count_ > limit::frames) limit::check(frame_count_, limit::frames, "frames");
    });
    if (path_.empty()) path_.push_back(no_stack());
    values_.clear();
    message.for_each_number(field::sample::value, [&](std::uint64_t value) {
      values_.push_back(static_cast<Weight>(value));
      limit::check(values_.size(), most_types, "kinds of value");
    });
    const Index labels = labels_of(message);
    bool is_event = false;
    for (std::size_t index = columns_.size(); index-- > 0;) {
      Column& column = columns_[index];
      Stack stack = {{}, labels};
      column.values.fill(values_, stack);
      if (stack.weight == 0 && stack.samples == 0 && (index > 0 || is_event)) continue;
      is_event = true;
      stack.locations = path_;
      column.weight = limit::sum(column.weight, stack.weight);
      column.samples = limit::sum(column.samples, static_cast<Weight>(stack.samples));
      profile_of(index).stacks.push_back(std::move(stack));
    }
  }

  // Another tool may use the field's number for something else. There is one for each measure, in their order.
  void read_timeline(const ProtoMessage& message) {
    const Nanoseconds started = profile_.started.count();
    if (!is_ours_ || timelines_ == columns_.size() || started < 0 || started > latest_time) return;
    Profile& part = profile_of(timelines_++);
    part.timeline = read_pprof_timeline(message, part.stacks, allowance_);
  }

  ProtoMessage root_;
  Allowance allowance_;
  std::string_view wanted_;
  std::vector<Column> columns_;  // that of `profile_`, then those of its events
  std::size_t timelines_ = 0;
  std::size_t place_ = 0;
  std::vector<std::string_view> strings_;
  Profile profile_;
  bool is_ours_ = false;
  Ids mappings_;
  Ids functions_;
  Ids locations_;
  Interner<Labels> label_sets_;
  std::unordered_map<std::string, Index> label_sets_by_bytes_;
  std::optional<Index> no_stack_;

  std::size_t text_bytes_ = 0;
  std::size_t frame_count_ = 0;

  std::string label_bytes_;
  std::vector<Index> path_;
  std::vector<Weight> values_;
};

}  // namespace

bool is_pprof(std::string_view bytes) {
  // The empty string, which every string table starts with, or else the first field of a file that was cut short.
  bool has_empty_string = false;
  bool starts_with_type = false;
  try {
    ProtoMessage(bytes).for_each_field(
        [](std::uint32_t, std::uint64_t) {},
        [&](std::uint32_t tag, std::string_view part) {
          has_empty_string = has_empty_string || (tag == field::profile::string_table && part.empty());
          const bool is_type = tag == field::profile::sample_type || tag == field::profile::period_type;
          starts_with_type =
              starts_with_type || (is_type && part.size() >= 4 && part.size() <= 8 && part[0] == '\x08');
        });
    return has_empty_string || starts_with_type;
  } catch (const protozero::exception&) {
    return starts_with_type;
  }
}

std::string gunzip_profile(std::string_view file) {
  return gunzip(file, [&](std::size_t size, std::string_view end) {
    if (!ends_as_ours(end)) Allowance(file.size()).require(size);
  });
}

Profile read_unpacked_pprof(std::string_view bytes, Allowance allowance, std::string_view measure) {
  return PprofReader(bytes, allowance, measure).read();
}

Profile read_pprof(std::string_view file) {
  const Allowance allowance(file.size());
  return is_gzip(file) ? read_unpacked_pprof(gunzip_profile(file), allowance)
                       : read_unpacked_pprof(file, allowance);
}

}  // namespace sampler::output
