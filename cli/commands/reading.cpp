#include "cli/commands/reading.h"

#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/recorder/trace_import.h"
#include "cli/terminal.h"
#include "output/input.h"
#include "output/io/files.h"
#include "output/profile/measures.h"

namespace sampler::cli {
namespace {

// Many files together may be past the timeline's budget, where the span that is asked for is not.
void read_span_again(const std::vector<std::string>& paths, const output::TextOptions& text,
                     output::Profile& profile, output::TimeRange& range) {
  const std::chrono::nanoseconds started = profile.started;
  range = output::as_dates(profile, range);
  profile = {};
  const auto ignore = [](std::string_view) {};
  profile = output::read_merged(
      paths, ignore, import_trace,
      [&](output::Profile& file) { output::select_spans(file, {output::span_of(file, range)}); }, text.measure);
  output::choose_measure(profile, text);
  const output::Nanoseconds later = (started - std::exchange(profile.started, started)).count();
  output::for_each_measure(profile, [&](output::Profile& part) {
    if (!part.timeline) return;
    output::Timeline& timeline = *part.timeline;
    // A file that lies outside the span has left a moment.
    if (timeline.recorded_in(timeline.extent()) > 0)
      std::erase_if(timeline.recorded, [](const output::Span& span) { return span.length() == 0; });
    timeline.move_origin(later);
  });
}

// As "0:02" is, or a time from another zone.
void warn_of_distant_clock(const output::Profile& profile, const std::optional<output::TimeBound>& bound) {
  if (!bound || bound->kind != output::TimeBound::Kind::local_time_of_day) return;
  const output::Span extent = profile.timeline.value().extent();
  const output::Nanoseconds time = output::as_dates(profile, {bound}).from.value().time - profile.started.count();
  if (std::abs(time - std::clamp(time, extent.start, extent.end)) > 600 * output::one_second)
    log::warning(bound->text + " is a time of day, and the profile goes " + output::describe_extent(profile));
}

}  // namespace

Selected read_selected(const std::vector<std::string>& paths, const output::Selection& selection,
                       const output::TextOptions& text, bool keeps_times) {
  const bool needs_times = keeps_times || selection.times.is_given();
  output::Nanoseconds stored_grain = 0;
  Selected read = {output::read_merged(
      paths, log::warning, import_trace,
      [&](output::Profile& file) {
        output::for_each_measure(file, [&](output::Profile& part) {
          if (!needs_times) part.timeline.reset();
          if (part.timeline) stored_grain = std::max(stored_grain, part.timeline->grain);
        });
      },
      text.measure)};
  output::Profile& profile = read.profile;
  output::choose_measure(profile, text);
  output::require_data(profile, text.by);
  if (output::lacks_events(profile)) log::warning(output::lacking_events_text);
  const output::Weight whole = output::total_weight(profile);
  output::Selection wanted = selection;
  std::string hint;
  if (wanted.times.is_given()) {
    const output::Span span = output::span_of(profile, wanted.times);
    const output::Timeline& timeline = profile.timeline.value();
    if (timeline.recorded_in(span) == 0) hint = "; the profile goes " + output::describe_extent(profile);
    for (const auto& bound : {wanted.times.from, wanted.times.to}) {
      if (hint.empty()) warn_of_distant_clock(profile, bound);
    }
    const bool can_be_read_again = std::ranges::none_of(paths, output::is_stream);
    if (timeline.grain > stored_grain && hint.empty() && can_be_read_again)
      read_span_again(paths, text, profile, wanted.times);
  }
  output::select(profile, wanted);
  read.kept = whole > 0 ? static_cast<double>(output::total_weight(profile)) / static_cast<double>(whole) : 1;
  if (read.kept == 0) log::warning("no stack passes the filters" + hint);
  return read;
}

output::Style style_for(output::Style style) {
  constexpr std::size_t least_useful = 60;
  const std::size_t width = terminal_width(Stream::out);
  style.width = width < least_useful ? 0 : width;
  return style;
}

void print(std::string_view answer) { output::write_file(std::string(output::standard_output), answer); }

int conclude(output::Verdict verdict, const std::string& line, const output::Style& style) {
  if (style.kind != output::Style::Kind::text) log::info(line);
  switch (verdict) {
    case output::Verdict::fail: return exit_status::gate_failed;
    case output::Verdict::cannot_judge: return exit_status::cannot_judge;
    case output::Verdict::pass: break;
  }
  return exit_status::done;
}

}  // namespace sampler::cli
