#include "tests/fuzz/readers.h"

#include <cstdlib>

#include "output/base/error.h"
#include "output/format.h"
#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "output/gate/check_writer.h"
#include "output/gate/diff_writer.h"
#include "output/input.h"
#include "output/profile/short_names.h"
#include "output/query/folding.h"
#include "output/query/selection.h"
#include "output/reports/report_writer.h"
#include "output/timeline/timeline_writer.h"

namespace sampler::test {
namespace {

using namespace output;

void use(Profile profile, std::size_t choice) {
  const TextOptions text = {choice % 2 == 0, choice % 3 == 0, static_cast<Key>(choice % key_names.size())};
  const Style style = {static_cast<Style::Kind>(choice / 2 % 3), choice % 90};
  static const Pattern some_names("a");
  constexpr std::array views = {View::flat, View::tree, View::callers, View::callees};
  if (choice % 7 < 2) fold(profile, {{some_names}, choice % 7 == 0}, {});
  for (const Function& function : profile.functions) fit_name(function.name, choice % 30);
  write_report(profile, 1, {text, {}, views[choice / 5 % views.size()], some_names}, style);
  if (total_weight(read_pprof(write_pprof(profile))) != total_weight(profile)) std::abort();
  if (profile.timeline) {
    write_timeline(profile, 1, choice % 3, style);
    all_formats()[choice % all_formats().size()].write(profile, text);
    select(profile,
           {.times = {TimeBound{TimeBound::Kind::before_end, static_cast<Nanoseconds>(choice) * millisecond}}});
  }

  RunCollector collector;
  collector.add(Side::base, profile);
  select(profile, {.ignore = {some_names}, .no_idle = true});
  for (std::size_t run = 0; run <= choice % 2; ++run) collector.add(Side::changed, profile);
  const Runs runs = collector.take();
  const Comparison comparison(runs, text);
  write_diff(comparison, judge(comparison, 0.05), {}, style);
  all_formats()[choice % all_formats().size()].write(runs.profile, text);
}

}  // namespace

void use_pprof(std::string_view file) try { use(read_pprof(file), file.size()); } catch (const Error&) {
  return;
}

void use_any_profile(std::string_view file) try {
  use(parse_profile(file, file.size() % 5 == 0 ? "new" : ""), file.size());
} catch (const Error&) {
  return;
}

void use_budgets(std::string_view file) try {
  static const Profile profile = read_folded("main;parse 600\nmain;malloc 400\n");
  write_check(profile, check_budgets(profile, {}, parse_budgets(file)),
              {static_cast<Style::Kind>(file.size() % 3)});
} catch (const Error&) {
  return;
}

}  // namespace sampler::test
