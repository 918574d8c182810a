#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/commands/reading.h"
#include "cli/usage_error.h"
#include "output/gate/check_writer.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

std::vector<output::Budget> budgets_of(const CheckOptions& options) {
  std::vector<output::Budget> budgets;
  for (const std::string& text : options.budgets) {
    try {
      budgets.push_back(output::parse_budget(text));
    } catch (const output::Error& error) {
      throw UsageError(fmt::format("--budget {}", error.what()), error.remedy());
    }
  }
  for (const std::string& path : options.budget_files) {
    const std::string contents = output::read_file(path, 1);
    try {
      for (output::Budget& budget : output::parse_budgets(contents)) budgets.push_back(std::move(budget));
    } catch (const output::Error& error) {
      throw output::Error(output::in_file(path, error), error.remedy());
    }
  }
  if (budgets.empty())
    throw UsageError("there is no budget to check", "give --budget 'REGEX<=N%', in quotes, or --budgets FILE");
  return budgets;
}

}  // namespace

int check_command(const ReadOptions& reading, const CheckOptions& options) {
  const std::vector<output::Budget> budgets = budgets_of(options);
  Selected read = read_selected(reading.paths, reading.selection, options.text);
  output::fold(read.profile, reading.folding, options.text.own);
  const std::vector<output::BudgetResult> spendings = output::check_budgets(read.profile, options.text, budgets);
  print(output::write_check(read.profile, spendings, style_for(reading.style)));
  return conclude(output::verdict_on(spendings), output::verdict_line(spendings), reading.style);
}

}  // namespace sampler::cli
