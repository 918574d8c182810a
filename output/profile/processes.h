#pragma once

#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// Its title, or else its name. Empty for labels that name no process.
std::string_view process_title(const Labels& labels);

// "nginx: worker process (4012)", or only the title if the id is 0.
std::string title_with_id(std::string_view title, std::int64_t id);

// The processes of a profile, the heaviest first. One that had several titles has that of most of its time.
class ProcessList {
 public:
  struct Process {
    // 0 if it is not known, and for time that was pooled, as that of "[exited processes]" is. Those go by title.
    std::int64_t id = 0;
    std::string title;
    Weight weight = 0;
  };

  explicit ProcessList(const Profile& profile);

  const std::vector<Process>& all() const { return processes_; }
  Index index_of(Index labels) const { return of_labels_[labels]; }
  const Process& of(Index labels) const { return processes_[of_labels_[labels]]; }

 private:
  std::vector<Process> processes_;
  std::vector<Index> of_labels_;
};

}  // namespace sampler::output
