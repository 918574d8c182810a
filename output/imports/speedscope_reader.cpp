#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "output/base/error.h"
#include "output/imports/json_formats.h"
#include "output/io/text_file.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

// What its profiles measure, and how many of that one of their values is.
std::pair<Measure, double> measure_of_unit(const std::string& name) {
  static const std::map<std::string, double> times = {
      {"nanoseconds", 1}, {"microseconds", 1e3}, {"milliseconds", 1e6}, {"seconds", 1e9}};
  // The format does not say whether it is CPU time.
  if (times.contains(name)) return {{"sampled"}, times.at(name)};
  if (name == "bytes") return {{"memory", unit::bytes}, 1};
  if (name != "none") refuse_json(fmt::format("there is no unit {}", quoted(std::string_view(name))));
  return {{"samples", unit::millionths}, one_count};
}

class SpeedscopeReader {
 public:
  SpeedscopeReader(const nlohmann::json& file, ImportedProfile& profile) : file_(file), profile_(profile) {}

  Profile read() {
    // py-spy has a frame for each line. For the others it is where the function starts.
    const bool has_lines = file_.value("exporter", "").starts_with("py-spy");
    for (const nlohmann::json& frame : list_in(file_.at("shared"), "frames")) add_frame(frame, has_lines);
    std::optional<Measure> measure;
    for (const nlohmann::json& part : list_in(file_, "profiles")) {
      const auto [its_measure, scale] = measure_of_unit(part.value("unit", "none"));
      if (measure && measure != its_measure)
        throw Error("its profiles measure different things", "export each from its tool by itself");
      measure = its_measure;
      scale_ = scale;
      is_count_ = its_measure.is_samples();
      labels_ = profile_.add_labels({{label::thread, part.value("name", "")}});
      const std::string type = part.at("type");
      if (type != "sampled" && type != "evented")
        refuse_json(fmt::format("there is no type of profile {}", quoted(std::string_view(type))));
      type == "sampled" ? add_samples(part) : add_events(part);
    }
    return profile_.take(measure.value_or(Measure{"samples", unit::count}), is_count_ ? one_count : period_);
  }

 private:
  void add_frame(const nlohmann::json& frame, bool has_lines) {
    static const Pattern scripts(R"(\.(py|[cm]?[jt]s|rb|php|java|cs)$|^(<.*>|node:.*)$)");
    const auto has = [&](const char* key) { return frame.contains(key) && !frame.at(key).is_null(); };
    const auto line =
        static_cast<std::uint32_t>(has("line") ? std::clamp(frame.at("line").get<double>(), 0.0, 1e9) : 0);
    Function function = {frame.at("name"), frame.at("name"), has("file") ? frame.at("file").get<std::string>() : "",
                         has_lines ? 0 : line};
    if (scripts.matches(function.file)) function.kind = code::managed;
    // dotnet-trace puts one of these beneath each stack, which would leave no function any time of its own.
    is_mere_leaf_.push_back(function.name == "CPU_TIME" || function.name == "UNMANAGED_CODE_TIME");
    locations_.push_back(profile_.add_location(
        {std::nullopt, 0, {{profile_.add_function(std::move(function)), has_lines ? line : 0}}}));
  }

  std::size_t frame_in(const nlohmann::json& number) const {
    const auto frame = static_cast<std::size_t>(amount_in(number, "a frame's number"));
    if (frame >= locations_.size())
      refuse_json(fmt::format("it refers to frame {}, and has only {}", frame, locations_.size()));
    return frame;
  }

  // `frames` start at the root. Without any, it is a gap.
  void add(const std::vector<std::size_t>& frames, double value) {
    const Weight weight = std::llround(std::min(value * scale_, 9e18));
    if (frames.empty() || weight == 0) return;
    path_.clear();
    for (std::size_t at = frames.size(); at-- > 0;) {
      if (at == 0 || at + 1 < frames.size() || !is_mere_leaf_[frames[at]]) path_.push_back(locations_[frames[at]]);
    }
    period_ = std::gcd(period_, weight);
    profile_.add_stack(path_, labels_, is_count_ ? static_cast<std::uint64_t>(std::max(std::round(value), 1.0)) : 1,
                       weight);
  }

  void add_samples(const nlohmann::json& part) {
    const nlohmann::json& samples = list_in(part, "samples");
    const nlohmann::json& weights = list_in(part, "weights");
    if (samples.size() != weights.size())
      refuse_json(fmt::format("a profile has {} samples and {} weights", samples.size(), weights.size()));
    std::vector<std::size_t> frames;
    for (std::size_t index = 0; index < samples.size(); ++index) {
      frames.clear();
      for (const nlohmann::json& number : samples[index]) frames.push_back(frame_in(number));
      add(frames, amount_in(weights[index], "a weight"));
    }
  }

  void add_events(const nlohmann::json& part) {
    std::vector<std::size_t> open;
    std::optional<double> before;
    for (const nlohmann::json& event : list_in(part, "events")) {
      // dotnet-trace has written these as strings.
      const nlohmann::json& at = event.at("at");
      const std::optional<double> now =
          at.is_string() ? parse_decimal(at.get_ref<const std::string&>()) : at.get<double>();
      if (!now || (before && *now < *before)) refuse_json("its events are not in the order of their times");
      add(open, *now - before.value_or(*now));
      before = now;
      const std::size_t frame = frame_in(event.at("frame"));
      if (event.at("type") == "O") {
        open.push_back(frame);
      } else {
        if (event.at("type") != "C" || open.empty() || open.back() != frame)
          refuse_json(fmt::format("the event at {} does not close the innermost frame that is open", *now));
        open.pop_back();
      }
    }
    if (!open.empty()) refuse_json("a frame is opened and never closed");
  }

  const nlohmann::json& file_;
  ImportedProfile& profile_;
  std::vector<Index> locations_;  // by frame
  std::vector<bool> is_mere_leaf_;
  Weight period_ = 0;  // divides every weight, so that folded counts are exact
  // Of the profile that is being read.
  double scale_ = 1;
  bool is_count_ = false;
  Index labels_ = 0;
  std::vector<Index> path_;
};

}  // namespace

Profile read_speedscope(const nlohmann::json& file, ImportedProfile& profile) {
  return SpeedscopeReader(file, profile).read();
}

}  // namespace sampler::output
