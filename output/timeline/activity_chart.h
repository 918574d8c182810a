#pragma once

#include <string>

#include "output/timeline/activity.h"
#include "output/timeline/spikes.h"

namespace sampler::output {

// The characters that a line of the chart has beside its columns.
constexpr std::size_t chart_margin = 30;

// A line of bars for each lane, the numbers of the spikes, a time axis and a legend.
std::string draw_activity(const Activity& activity, const Threads& threads, const std::vector<Spike>& spikes);

// For a profile of a runtime's events, whose lanes hold their weight in each nanosecond.
std::string draw_events(const Activity& activity, const Threads& threads, const Measure& measure);

}  // namespace sampler::output
