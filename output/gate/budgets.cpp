#include "output/gate/budgets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/gate/quantiles.h"
#include "output/io/text_file.h"
#include "output/profile/measures.h"
#include "output/query/tally.h"

namespace sampler::output {
namespace {

constexpr std::size_t most_budgets = 1000;

// With more noise than this, a share under its budget is not enough: all of its interval must be.
constexpr double tolerable_noise = 0.03;

Budget parse_unquoted(std::string_view text) {
  std::string_view sign = "<=";
  if (text.find(sign) == std::string_view::npos) sign = "\u2264";
  // The last, since a name may be "operator<=".
  const std::size_t at = text.rfind(sign);
  const std::string_view pattern = trimmed(text.substr(0, at));
  const std::string_view share = at == std::string_view::npos ? "" : trimmed(text.substr(at + sign.size()));
  const auto number =
      share.ends_with('%') ? parse_decimal(trimmed(share.substr(0, share.size() - 1))) : std::nullopt;
  if (pattern.empty() || !number || *number < 0 || *number > 100) {
    throw Error(quoted(text) + " is not a budget",
                "write a regular expression and a share up to 100%, such as 'malloc|free<=10%'");
  }
  if (printable(pattern) != pattern) {
    throw Error(quoted(text) + " has a character that no name can match",
                "write it in UTF-8, with no tab or control character");
  }
  return {Pattern(std::string(pattern)), *number / 100};
}

void judge(BudgetResult& spending, bool has_enough_samples) {
  const double limit = spending.budget.limit;
  const auto decide = [&](Verdict verdict, const char* reason) {
    spending.verdict = verdict;
    spending.reason = reason;
  };
  if (!has_enough_samples) return decide(Verdict::cannot_judge, "too few samples");
  if (spending.largest.empty()) return decide(Verdict::cannot_judge, "matches nothing");
  if (spending.share - spending.noise > limit) return decide(Verdict::fail, "over its budget");
  if (spending.share > limit + 1e-12) return decide(Verdict::cannot_judge, "over, but within noise");
  if (spending.noise > tolerable_noise && std::min(spending.share + spending.noise, 1.0) > limit)
    return decide(Verdict::cannot_judge, "too few samples");
  decide(Verdict::pass, "within its budget");
}

}  // namespace

Budget parse_budget(std::string_view text) {
  text = trimmed(text);
  // As it was pasted from a command line or a word processor.
  for (const auto& [open, close] : {std::pair<std::string_view, std::string_view>("'", "'"),
                                    {"\"", "\""},
                                    {"\u2018", "\u2019"},
                                    {"\u201c", "\u201d"}}) {
    if (text.size() > open.size() + close.size() && text.starts_with(open) && text.ends_with(close))
      return parse_unquoted(trimmed(text.substr(open.size(), text.size() - open.size() - close.size())));
  }
  return parse_unquoted(text);
}

std::vector<Budget> parse_budgets(std::string_view file) {
  static const Pattern final_comment(R"((%['"]?)\s+#.*$)");
  std::vector<Budget> budgets;
  TextLines lines(file);
  while (const auto line = lines.next()) {
    std::string text(trimmed(*line));
    if (text.starts_with('#')) continue;
    if (budgets.size() == most_budgets)
      lines.refuse("it is past the limit of 1,000 budgets", "join patterns with |");
    final_comment.replace_all(text, R"(\1)");
    try {
      budgets.push_back(parse_budget(text));
    } catch (const Error& error) {
      lines.refuse(error.what(), error.remedy());
    }
  }
  if (budgets.empty()) throw Error("it holds no budget", "write one a line, such as malloc|free<=10%");
  return budgets;
}

std::vector<BudgetResult> check_budgets(const Profile& profile, const TextOptions& options,
                                        const std::vector<Budget>& budgets) {
  const Grouping grouping(profile, options);
  const std::vector<std::string>& names = grouping.names();
  std::vector<std::vector<std::size_t>> budgets_of(names.size());
  for (std::size_t name = 0; name < names.size(); ++name) {
    for (std::size_t budget = 0; budget < budgets.size(); ++budget) {
      if (budgets[budget].names.matches(names[name])) budgets_of[name].push_back(budget);
    }
  }

  struct Account {
    Tally spent;
    const Stack* counted_in = nullptr;
    std::unordered_map<Index, Weight> by_name;  // a stack goes to its innermost match
  };
  Tally all;
  std::vector<Account> accounts(budgets.size());
  std::vector<const Stack*> seen_in(names.size());
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    all += Tally(stack);
    grouping.path_of(stack, path);
    for (const Index name : path) {
      if (std::exchange(seen_in[name], &stack) == &stack) continue;
      for (const std::size_t budget : budgets_of[name]) {
        if (std::exchange(accounts[budget].counted_in, &stack) == &stack) continue;
        accounts[budget].spent += Tally(stack);
        accounts[budget].by_name[name] += stack.weight;
      }
    }
  }

  const double quantile = normal_quantile(0.05 / static_cast<double>(std::max<std::size_t>(budgets.size(), 2)));
  const bool is_exact = profile.measure.is_complete();
  std::vector<BudgetResult> spendings;
  for (std::size_t budget = 0; budget < budgets.size(); ++budget) {
    const Account& account = accounts[budget];
    BudgetResult spending = {budgets[budget], share_of(account.spent, all),
                             is_exact ? 0 : quantile * std::sqrt(share_variance(account.spent, all))};
    const auto largest = std::ranges::max_element(
        account.by_name, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
    if (largest != account.by_name.end()) spending.largest = names[largest->first];
    judge(spending, is_exact || all.samples >= fewest_samples);
    if (spending.verdict == Verdict::pass && lacks_events(profile)) {
      spending.verdict = Verdict::cannot_judge;
      spending.reason = "events are missing";
    }
    spendings.push_back(std::move(spending));
  }
  return spendings;
}

Verdict verdict_on(const std::vector<BudgetResult>& spendings) {
  Verdict worst = Verdict::pass;
  for (const BudgetResult& spending : spendings) worst = std::max(worst, spending.verdict);
  return worst;
}

}  // namespace sampler::output
