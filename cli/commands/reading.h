#pragma once

#include <string>

#include "cli/options.h"
#include "output/gate/verdict.h"
#include "output/profile/profile.h"

// What the commands that read profiles share.
namespace sampler::cli {

struct Selected {
  output::Profile profile;
  double kept = 1;  // the share of the weight that passed the filters
};

// Merges, chooses the measure and filters, and makes sure that there is data for the key. Unless it `keeps_times`,
// the result may lack them. Throws output::Error.
Selected read_selected(const std::vector<std::string>& paths, const output::Selection& selection,
                       const output::TextOptions& text, bool keeps_times = false);

// As asked for, and cut to the terminal if stdout is one.
output::Style style_for(output::Style style);

// To stdout. Throws output::Error.
void print(std::string_view answer);

// Tells the verdict on stderr too where stdout goes to a program or a file, and returns its exit status.
int conclude(output::Verdict verdict, const std::string& line, const output::Style& style);

}  // namespace sampler::cli
