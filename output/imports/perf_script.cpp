#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/imports/imported_profile.h"
#include "output/imports/imports.h"
#include "output/imports/perf_lines.h"
#include "output/io/text_file.h"
#include "output/profile/frames.h"
#include "output/profile/measures.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

constexpr const char* write_perf_script_again =
    "write it again with `perf script >FILE`, with no -F, and keep its stderr out of the file";

// A thread may be called "#1", and lead a sample.
bool is_perf_comment(std::string_view line) { return trimmed(line) == "#" || trimmed(line).starts_with("# "); }

bool is_clock(std::string_view event) { return event == "cpu-clock" || event == "task-clock"; }

class PerfScriptReader {
 public:
  PerfScriptReader(std::string_view text, const Allowance& allowance, std::string_view measure)
      : lines_(text), profile_(allowance), wanted_(measure) {}

  Profile read(const Warn& warn) {
    while (const auto line = lines_.next()) {
      if (!is_perf_comment(*line)) read_line(*line);
    }
    finish_sample();
    if (!event_)
      refuse_measure(wanted_,
                     events_.items().empty() ? std::vector<std::string_view>{"nothing"} : names_of_events());
    if (!has_frames_)
      throw Error("the samples have no frames", "run `perf script` without -F, or with -F +ip,+sym,+dso");
    if (events_.items().size() > 1 && wanted_.empty() && warn) {
      warn(fmt::format("only the samples of {} are read; --measure chooses among {}", printable(*event_),
                       fmt::join(events_.items(), ", ")));
    }
    const bool has_periods = periods_ > 0;
    const Measure measure = has_periods && is_clock(*event_) ? Measure()
                            : has_periods ? Measure{event_->empty() ? "events" : printable(*event_), unit::events}
                                          : Measure{"samples", unit::count};
    Profile profile = profile_.take(measure, has_periods ? std::llround(periods_ / samples_) : 1);
    // The caller goes by the name that it has asked for.
    if (!wanted_.empty() && !answers_to(profile.measure, wanted_)) profile.measure.name = printable(wanted_);
    profile.duration = std::chrono::nanoseconds(std::llround(std::clamp(last_time_ - first_time_, 0.0, 1e9) * 1e9));
    return profile;
  }

 private:
  struct KnownFrame {
    std::uint64_t address = 0;
    std::optional<Index> mapping;
    Line line;
    bool is_inlined = false;
  };

  std::vector<std::string_view> names_of_events() const { return {events_.items().begin(), events_.items().end()}; }

  void read_line(std::string_view line) {
    if (const auto known = known_frames_.find(line); known != known_frames_.end())
      return frames_.push_back(known->second);
    if (const auto frame = has_begun_ ? perf::parse_frame(line) : std::nullopt) {
      frames_.push_back(known_frames_[line] = know(*frame));
    } else if (const auto source = frames_.empty() && !only_frame_ ? std::nullopt : perf::parse_source_line(line)) {
      add_source(frames_.empty() ? only_frame_.value() : frames_.back(), *source);
    } else if (const auto header = perf::parse_header(line)) {
      finish_sample();
      begin_sample(*header, line);
    } else {
      lines_.refuse(quoted(trimmed(line)) + " is neither a sample nor a frame of `perf script`",
                    write_perf_script_again);
    }
  }

  KnownFrame know(const perf::Frame& frame) {
    static const Pattern kernels(R"(^\[(guest\.)?kernel\.|(^|/)vmlinux[^/]*$|\.ko(\.[a-z]+)?$|^bpf_prog_)");
    static const Pattern jits(R"(/(perf-\d+\.map|jitted-[-\d]+\.so)$)");
    // A module of the kernel may have only a name in brackets.
    const bool is_kernel =
        kernels.matches(frame.module) || (frame.address >> 48 == 0xffff && frame.address != UINT64_MAX);
    const bool is_generated = jits.matches(frame.module);
    Function function = {std::string(frame.symbol), std::string(frame.symbol)};
    if (frame.symbol.empty()) {
      function.name = is_kernel ? std::string(marker::kernel)
                      : frame.module.empty() || is_generated
                          ? "[unknown]"
                          : fmt::format("{}+{:#x}", base_name(frame.module), frame.address);
    }
    function.kind = is_kernel ? code::kernel : is_generated ? code::managed : "";
    // The files of generated code have the process's id in their names.
    const std::string_view module = is_generated ? "[jit]" : frame.module;
    return {is_kernel ? 0 : frame.address,
            module.empty() ? std::nullopt : std::optional(profile_.add_module(module)),
            {profile_.add_function(std::move(function))},
            frame.is_inlined};
  }

  void add_source(KnownFrame& frame, const perf::SourceLine& source) {
    frame.is_inlined = frame.is_inlined || source.is_inlined;
    if (source.number == 0) return;
    Function function = profile_.function(frame.line.function);
    function.file = source.file;
    frame.line = {profile_.add_function(std::move(function)), source.number};
  }

  void begin_sample(const perf::Header& header, std::string_view line) {
    has_begun_ = true;
    // As from --show-task-events.
    if (line.find(" PERF_RECORD_") != std::string_view::npos) return;
    constexpr std::size_t most_events = 100;
    if (events_.add(printable(header.event)) >= most_events)
      lines_.refuse("it is past the limit of 100 kinds of event", "record fewer");
    const bool is_wanted = wanted_.empty() || wanted_ == "samples" || wanted_ == header.event ||
                           (wanted_ == "cpu" && is_clock(header.event));
    if (!event_ && is_wanted) event_ = header.event;
    if (event_ != header.event) return;
    Weight period = 1;
    if (!header.period.empty() &&
        std::from_chars(header.period.data(), header.period.data() + header.period.size(), period).ec !=
            std::errc())
      lines_.refuse("the period is too large", write_perf_script_again);
    if (samples_ > 0 && header.period.empty() != (periods_ == 0) && period != 0)
      lines_.refuse("only some of the samples have a period",
                    "was the file cut short, or joined from two? Give each by itself");
    samples_ += 1;
    periods_ += header.period.empty() ? 0 : std::max(static_cast<double>(period), 1.0);
    if (const std::optional<double> time = parse_decimal(header.time)) {
      first_time_ = std::min(first_time_, *time);
      last_time_ = std::max(last_time_, *time);
    }
    sample_ = {labels_of(header), period};
    if (const auto frame = perf::parse_frame(header.rest); frame && !frame->symbol.ends_with(':'))
      only_frame_ = know(*frame);
  }

  Index labels_of(const perf::Header& header) {
    Labels labels;
    for (const auto& [key, value] : {std::pair(label::process, header.command),
                                     {label::thread, header.command},
                                     {label::process_id, header.process_id},
                                     {label::thread_id, header.thread_id}}) {
      if (!value.empty()) labels[key] = value;
    }
    return profile_.add_labels(std::move(labels));
  }

  void finish_sample() {
    if (frames_.empty() && only_frame_) frames_.push_back(*only_frame_);
    std::vector<Index> locations;
    Location location;
    for (std::size_t at = 0; at < frames_.size() && sample_; ++at) {
      const KnownFrame& frame = frames_[at];
      location.lines.push_back(frame.line);
      // perf also calls a function inlined if its symbol has another name, and then gives no module.
      if (frame.is_inlined && at + 1 < frames_.size() && frames_[at + 1].address == frame.address) continue;
      location.mapping = frame.mapping;
      location.address = frame.address;
      locations.push_back(profile_.add_location(std::exchange(location, {})));
    }
    has_frames_ = has_frames_ || !locations.empty();
    if (sample_) profile_.add_stack(locations, sample_->labels, 1, sample_->weight);
    sample_.reset();
    only_frame_.reset();
    frames_.clear();
  }

  struct Sample {
    Index labels = 0;
    Weight weight = 0;
  };

  TextLines lines_;
  ImportedProfile profile_;
  std::string_view wanted_;
  Interner<std::string> events_;
  std::optional<std::string_view> event_;                          // that is read
  std::unordered_map<std::string_view, KnownFrame> known_frames_;  // by their lines
  bool has_begun_ = false;
  bool has_frames_ = false;
  double samples_ = 0;
  double periods_ = 0;
  double first_time_ = 1e18;
  double last_time_ = 0;

  std::optional<Sample> sample_;          // none while one of another event is passed over
  std::optional<KnownFrame> only_frame_;  // from the header's line, for a sample that has no stack
  std::vector<KnownFrame> frames_;
};

}  // namespace

bool is_perf_script(std::string_view text) {
  TextLines lines(text);
  std::optional<std::string_view> line = lines.next();
  while (line && is_perf_comment(*line)) line = lines.next();
  const std::optional<perf::Header> header = line ? perf::parse_header(*line) : std::nullopt;
  if (!header) {
    // Its samples lack the fields that tell them apart. The reader says so.
    if (line && !line->starts_with('\t')) line = lines.next();
    const auto frame = line && line->starts_with('\t') ? perf::parse_frame(*line) : std::nullopt;
    return frame && line->starts_with("\t  ") && !parse_decimal(frame->symbol);
  }
  if (!header->time.empty() && !header->event.empty()) return true;
  // Else it may be any line that has a number.
  line = header->rest.empty() ? lines.next() : header->rest;
  const std::optional<perf::Frame> frame = line ? perf::parse_frame(*line) : std::nullopt;
  return frame && (line->starts_with('\t') || line->ends_with(')') || frame->address > 0xfff);
}

Profile read_perf_script(std::string_view text, const Allowance& allowance, std::string_view measure,
                         const Warn& warn) {
  return PerfScriptReader(text, allowance, measure).read(warn);
}

}  // namespace sampler::output
