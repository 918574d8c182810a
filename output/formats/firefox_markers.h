#pragma once

#include <string>
#include <string_view>

#include "output/formats/firefox_stacks.h"
#include "output/timeline/spikes.h"

namespace sampler::output::firefox {

// The stretches of time that are marked on one track.
class Markers {
 public:
  // How the viewer is to show each type of them, as JSON.
  static std::string_view schemas();

  void add_spike(const Spike& spike, SharedTables& tables);
  // Collections, and the time that was not recorded. Neither belongs to one thread.
  void add_shared_events(const Profile& profile, SharedTables& tables);

  bool empty() const { return rows_.length() == 0; }
  std::string json() const { return "{" + rows_.members() + "}"; }

 private:
  void add(Index name, const Span& span, Index category, std::string_view data);

  ColumnTable<6> rows_{"name", "startTime", "endTime", "phase", "category", "data"};
};

}  // namespace sampler::output::firefox
