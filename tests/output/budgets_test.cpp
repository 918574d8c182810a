#include "output/gate/budgets.h"

#include <fmt/core.h>

#include "output/formats/folded.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

std::string listed(const std::string& file) {
  std::string text;
  for (const Budget& budget : parse_budgets(file))
    text += fmt::format("{} {:g};", budget.names.text(), budget.limit);
  return text;
}

BudgetResult spending(const std::string& folded, const std::string& budget) {
  return check_budgets(read_folded(folded), {}, {parse_budget(budget)}).at(0);
}

TEST_CASE("budgets read the same however they were saved") {
  const std::string clean = "malloc|free<=10%\noperator<=<=2.5%\n";
  const std::string saved = GENERATE_COPY(as<std::string>(), clean, test::as_powershell_writes(clean),
                                          "\uFEFF# Budgets\r\n\r\n\tmalloc|free\t<=\t10 %\r\noperator<= <= 2,5%",
                                          "'malloc|free<=10%'  # allocation\n\"operator<=<=2.5%\"\n",
                                          "\u201cmalloc|free \u2264 10\u00a0%\u201d\roperator<=<=2.50%\r");
  CHECK(listed(saved) == "malloc|free 0.1;operator<= 0.025;");
}

TEST_CASE("a bad budget is named with its line") {
  CHECK_THROWS_WITH(parse_budgets("a<=1%\n\nb<=10\n"), "line 3: 'b<=10' is not a budget");
  CHECK_THROWS_WITH(parse_budgets("a<=101%"), "line 1: 'a<=101%' is not a budget");
  CHECK_THROWS_WITH(parse_budgets("<=1%"), "line 1: '<=1%' is not a budget");
  CHECK_THROWS_WITH(parse_budgets("a(<=1%"), "line 1: 'a(' is not a regular expression: missing ): a(");
  CHECK_THROWS_WITH(parse_budgets("# nothing\n"), "it holds no budget");
}

TEST_CASE("a budget counts each stack once with its callees") {
  const BudgetResult spent =
      spending("main;malloc;sbrk 2000\nmain;realloc;malloc 1000\nmain;work 7000\n", "alloc<=20%");
  CHECK(spent.share == 0.3);
  CHECK(spent.verdict == Verdict::fail);
  CHECK(spent.largest == "malloc");
}

TEST_CASE("a budget is judged only as far as the samples allow") {
  const std::string many = "main;a 3000\nmain;b 7000\n";
  CHECK(spending(many, "^a<=30%").verdict == Verdict::pass);
  CHECK(spending(many, "^a<=29.5%").reason == "over, but within noise");
  CHECK(spending(many, "^a<=29%").verdict == Verdict::fail);
  CHECK(spending(many, "^c<=29%").reason == "matches nothing");
  CHECK(spending(many, "main<=100%").verdict == Verdict::pass);
  CHECK(spending("a 30\nb 70\n", "a<=32%").reason == "too few samples");
  CHECK(spending("a 30\nb 70\n", "a<=45%").verdict == Verdict::pass);
  CHECK(spending("a 9\nb 1\n", "a<=10%").verdict == Verdict::cannot_judge);
}

}  // namespace
}  // namespace sampler::output
