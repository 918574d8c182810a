#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/formats/pprof_fields.h"
#include "output/formats/pprof_timeline.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

using Message = protozero::pbf_writer;

// Zero means "none" in pprof.
std::uint64_t id_of(std::size_t index) { return index + 1; }

class Writer {
 public:
  explicit Writer(const Profile& profile) : profile_(profile) { intern(""); }

  std::string write() {
    const Measure& measure = profile_.measure;
    for_each_measure(profile_, [&](const Profile& part) { add_sample_types(part); });
    for_each_measure(profile_, [&](const Profile& part) { add_lists(part); });
    for_each_measure(profile_, [&](const Profile& part) {
      if (profile_.timeline)
        root_.add_bytes(field::profile::timeline, part.timeline ? write_pprof_timeline(part) : "");
    });
    root_.add_int64(field::profile::time_nanos,
                    profile_.started.count() + (profile_.timeline ? profile_.timeline->extent().start : 0));
    root_.add_int64(field::profile::duration_nanos, profile_.duration.count());
    add_value_type(field::profile::period_type, measure.name, measure.unit);
    root_.add_int64(field::profile::period, profile_.period);
    const std::string comment = stored_comment({profile_.statistics, profile_.host});
    root_.add_uint64(field::profile::comment, intern(comment));
    root_.add_uint64(field::profile::default_sample_type, intern(measure.name));
    for (const std::string_view text : strings_)
      root_.add_string(field::profile::string_table, text.data(), text.size());
    return std::move(bytes_);
  }

 private:
  // The weight is then the number of samples, and one value says both.
  static bool is_bare_count(const Profile& part) { return part.measure.unit == unit::count; }

  void add_sample_types(const Profile& part) {
    const Measure& measure = part.measure;
    if (!is_bare_count(part)) {
      add_value_type(field::profile::sample_type,
                     measure.is_events() ? event_measure_named(measure.name)->count_name : "samples", unit::count);
    }
    add_value_type(field::profile::sample_type, measure.name, measure.unit);
    values_.resize(values_.size() + (is_bare_count(part) ? 1 : 2));
  }

  // Those of each measure follow those of the one before.
  void add_lists(const Profile& part) {
    label_ids_.assign(part.label_sets.size(), {});
    for (const Stack& stack : part.stacks) add_stack(part, stack);
    add_mappings(part);
    for (std::size_t index = 0; index < part.locations.size(); ++index) add_location(part.locations[index], index);
    for (std::size_t index = 0; index < part.functions.size(); ++index) add_function(part.functions[index], index);
    std::ranges::fill(values_, 0);
    earlier_.values += is_bare_count(part) ? 1 : 2;
    earlier_.mappings += part.mappings.size();
    earlier_.locations += part.locations.size();
    earlier_.functions += part.functions.size();
  }

  std::uint64_t intern(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  void add_value_type(std::uint32_t number, std::string_view type, std::string_view unit) {
    Message message(root_, number);
    message.add_uint64(field::value_type::type, intern(type));
    message.add_uint64(field::value_type::unit, intern(unit));
  }

  void add_stack(const Profile& part, const Stack& stack) {
    Message message(root_, field::profile::sample);
    std::vector<std::uint64_t> ids(stack.locations.size());
    std::ranges::transform(stack.locations, ids.begin(),
                           [&](Index index) { return id_of(earlier_.locations + index); });
    message.add_packed_uint64(field::sample::location_id, ids.begin(), ids.end());
    values_[earlier_.values] = static_cast<std::int64_t>(stack.samples);
    values_[earlier_.values + (is_bare_count(part) ? 0 : 1)] = stack.weight;
    message.add_packed_int64(field::sample::value, values_.begin(), values_.end());
    auto& labels = label_ids_[stack.labels];
    if (labels.empty()) {
      for (const auto& [key, value] : part.label_sets[stack.labels]) labels.push_back({intern(key), intern(value)});
    }
    for (const auto& [key, value] : labels) {
      Message label(message, field::sample::label);
      label.add_uint64(field::label::key, key);
      label.add_uint64(field::label::str, value);
    }
  }

  void add_mappings(const Profile& part) {
    std::vector<bool> has_lines(part.mappings.size());
    for (const Location& location : part.locations) {
      if (location.mapping && !location.lines.empty() && location.lines.front().number != 0)
        has_lines[*location.mapping] = true;
    }
    for (std::size_t index = 0; index < part.mappings.size(); ++index) {
      const Mapping& mapping = part.mappings[index];
      Message message(root_, field::profile::mapping);
      message.add_uint64(field::mapping::id, id_of(earlier_.mappings + index));
      message.add_uint64(field::mapping::memory_start, mapping.start);
      message.add_uint64(field::mapping::memory_limit, mapping.end);
      message.add_uint64(field::mapping::file_offset, mapping.file_offset);
      message.add_uint64(field::mapping::filename, intern(mapping.path));
      message.add_uint64(field::mapping::build_id, intern(mapping.build_id));
      // Else pprof would name the addresses itself, from whatever file has that path where it runs.
      message.add_bool(field::mapping::has_functions, true);
      message.add_bool(field::mapping::has_filenames, has_lines[index]);
      message.add_bool(field::mapping::has_line_numbers, has_lines[index]);
      message.add_bool(field::mapping::has_inline_frames, has_lines[index]);
    }
  }

  void add_location(const Location& location, std::size_t index) {
    Message message(root_, field::profile::location);
    message.add_uint64(field::location::id, id_of(earlier_.locations + index));
    if (location.mapping)
      message.add_uint64(field::location::mapping_id, id_of(earlier_.mappings + *location.mapping));
    message.add_uint64(field::location::address, location.address);
    for (const Line& line : location.lines) {
      Message part(message, field::location::line);
      part.add_uint64(field::line::function_id, id_of(earlier_.functions + line.function));
      part.add_uint64(field::line::line, line.number);
      if (line.discriminator != 0) part.add_uint64(field::line::discriminator, line.discriminator);
    }
  }

  void add_function(const Function& function, std::size_t index) {
    Message message(root_, field::profile::function);
    message.add_uint64(field::function::id, id_of(earlier_.functions + index));
    message.add_uint64(field::function::name, intern(function.name));
    message.add_uint64(field::function::system_name, intern(function.system_name));
    message.add_uint64(field::function::filename, intern(function.file));
    message.add_uint64(field::function::start_line, function.start_line);
    if (function.kind.empty()) return;
    message.add_uint64(field::function::kind, intern(function.kind));
    message.add_uint64(field::function::tier, intern(function.tier));
    message.add_uint64(field::function::class_name, intern(function.class_name));
    message.add_uint64(field::function::assembly, intern(function.assembly));
  }

  struct Counts {
    std::size_t values = 0;
    std::size_t mappings = 0;
    std::size_t locations = 0;
    std::size_t functions = 0;
  };

  const Profile& profile_;
  Counts earlier_;  // of the measures that are written
  std::vector<std::int64_t> values_;
  std::string bytes_;
  Message root_{bytes_};
  std::vector<std::string_view> strings_;
  std::unordered_map<std::string_view, std::uint64_t> string_ids_;
  std::vector<std::vector<std::array<std::uint64_t, 2>>> label_ids_;  // of each set that has been used
};

}  // namespace

std::string write_pprof(const Profile& profile) { return gzip(Writer(profile).write()); }

}  // namespace sampler::output
