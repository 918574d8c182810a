#include <fmt/format.h>

#include <random>

#include "output/formats/folded.h"
#include "output/gate/diff_writer.h"
#include "output/gate/identity.h"
#include "output/gate/quantiles.h"
#include "output/input.h"
#include "tests/support/catch.h"
#include "tests/support/script.h"

namespace sampler::output {
namespace {

// Stacks and the samples that each would get on average.
using Program = std::map<std::string, double>;
using Files = std::vector<std::string>;

const Program usual_shop = {{"main;serve;parse", 18'000}, {"main;serve;render", 9000}, {"main;store", 3000}};

Program changed(Program program, const Program& factors, double runner = 1) {
  for (auto& [stack, samples] : program) samples *= runner * (factors.contains(stack) ? factors.at(stack) : 1);
  return program;
}

std::string exactly(const Program& program) {
  std::string folded;
  for (const auto& [stack, samples] : program) folded += fmt::format("{} {:.0f}\n", stack, samples);
  return folded;
}

// `spread` is that of each stack's true time from run to run.
std::string sampled(Program program, std::mt19937& random, double spread = 0) {
  for (auto& [stack, samples] : program)
    samples = std::poisson_distribution(samples * std::exp(spread * std::normal_distribution()(random)))(random);
  return exactly(program);
}

struct GateAnswer {
  std::string verdict;  // with the names that are blamed
  std::string text;
};

GateAnswer gate(const Files& base, const Files& now, double limit = 0.05) {
  RunCollector collector;
  for (const std::string& file : base) collector.add(Side::base, parse_profile(file));
  for (const std::string& file : now) collector.add(Side::changed, parse_profile(file));
  const Runs runs = collector.take();
  const Comparison comparison(runs, {});
  const Judgement judgement = judge(comparison, limit);
  GateAnswer answer = {std::string(name_of(judgement.verdict)), write_diff(comparison, judgement, {}, {})};
  for (const Culprit& culprit : judgement.verdict == Verdict::fail ? judgement.functions : std::vector<Culprit>())
    answer.verdict += " " + culprit.name;
  return answer;
}

std::string verdict(const Program& base, const Program& now) {
  return gate({exactly(base)}, {exactly(now)}).verdict;
}

Files on_runners(const Program& program, const std::vector<double>& speeds) {
  Files files;
  for (const double speed : speeds) files.push_back(exactly(changed(program, {}, speed)));
  return files;
}

TEST_CASE("the function that grew is blamed and none of its callers") {
  CHECK(verdict(usual_shop, usual_shop) == "pass");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;render", 1.4}})) == "fail render");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;parse", 1.4}})) == "fail parse");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;render", 1.1}})) == "pass");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;render", 1.4}}, 1.1)) == "fail render");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;render", 1.4}, {"main;serve;parse", 0.8}})) ==
        "fail render");
}

TEST_CASE("a large regression does not hide a smaller one") {
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;store", 9}, {"main;serve;render", 1.3}})) ==
        "fail store render");
}

TEST_CASE("a function whose share rose but not its time is not blamed") {
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;parse", 0.2}})) == "pass");
  CHECK(verdict(usual_shop, changed(usual_shop, {{"main;serve;parse", 0.5}}, 1.2)) == "pass");
}

TEST_CASE("growth that is spread over callees goes to their caller") {
  Program base = {{"main;other", 20'000}};
  Program factors;
  for (int helper = 0; helper < 10; ++helper) {
    base[fmt::format("main;loop;helper{}", helper)] = 1000;
    factors[fmt::format("main;loop;helper{}", helper)] = 1.5;
  }
  CHECK(verdict(base, changed(base, factors)) == "fail loop");
}

TEST_CASE("a shared function is blamed with the caller under which it grew") {
  const Program base = {{"main;load;copy_rows", 5000}, {"main;save;copy_rows", 3000}, {"main;work", 20'000}};
  CHECK_HAS(gate({exactly(base)}, {exactly(changed(base, {{"main;save;copy_rows", 2}}))}).text,
            "(most under save)");
}

TEST_CASE("growth in a library goes to the own function that calls it") {
  const std::string stack = "main;index;std::map<int, int>::find;memcmp";
  const Program base = {{stack, 9000}, {"main;index", 300}, {"main;rank;std::sort<int*>;memcmp", 20'000}};
  const GateAnswer answer = gate({exactly(base)}, {exactly(changed(base, {{stack, 1.4}}))});
  CHECK(answer.verdict == "fail index");
  CHECK_HAS(answer.text, "Most of that is in its call to std::map<int, int>::find\n");
}

TEST_CASE("the line of a library call is the one that grew and not the hottest") {
  const auto recorded = [](const std::map<int, int>& calls) {
    std::string text;
    const auto add = [&](int samples, const std::string& frames) {
      for (int sample = 0; sample < samples; ++sample)
        text.append("shop 1 1.0: cycles:\n").append(frames).append("\t30 main (/shop)\n  shop.c:90\n");
    };
    for (const auto& [line, samples] : calls)
      add(samples, "\t10 malloc (/lib/libc.so.6)\n\t20 load (/shop)\n  shop.c:" + std::to_string(line) + "\n");
    add(4000, "");
    return Files{text};
  };
  const Files base = recorded({{10, 1500}, {20, 200}});
  CHECK_HAS(gate(base, recorded({{10, 1500}, {20, 1100}})).text, "malloc, at shop.c:20\n");
  CHECK_HAS(gate(base, recorded({{20, 1500}, {30, 1100}})).text, "malloc, at shop.c:30\n");
  CHECK_HAS(gate(base, recorded({{10, 1500}, {20, 200}, {25, 900}})).text, "malloc, at shop.c:25\n");
  CHECK_HAS(gate(base, recorded({{11, 1500}, {21, 200}, {25, 900}})).text, "its call to malloc\n");
}

TEST_CASE("a library that grew a little under many callees is named beneath their caller") {
  Program base = {{"main;other", 30'000}};
  Program now = base;
  for (const char letter : std::string("abcdefgh")) {
    const std::string stack = std::string("main;serve;") + letter + ";malloc";
    base[stack] = 1000;
    now[stack] = 2000;
  }
  const GateAnswer answer = gate({exactly(base)}, {exactly(now)});
  CHECK(answer.verdict == "fail serve");
  CHECK_HAS(answer.text, "Most of that is in its callees' calls to malloc\n");
}

TEST_CASE("a library is blamed where no own function explains its growth") {
  Program base = {{"main;work", 20'000}, {"start_thread;std::sort<int*>", 5000}};
  const GateAnswer answer = gate({exactly(base)}, {exactly(changed(base, {{"start_thread;std::sort<int*>", 2}}))});
  CHECK(answer.verdict == "fail std::sort<int*>");
  CHECK_HAS(answer.text, "is not the program's own code");
}

TEST_CASE("the gate says where it cannot see the cause") {
  const Program base = {{"main;work", 20'000}, {"main;shop+0x1a40", 5000}, {"[unsampled]", 5000}};
  CHECK_HAS(gate({exactly(base)}, {exactly(changed(base, {{"main;shop+0x1a40", 2}}))}).text,
            "code with no symbols");
  const GateAnswer unseen =
      gate(on_runners(base, {1, 1.01, 0.99}), on_runners(changed(base, {{"[unsampled]", 2}}), {1, 1.01, 0.99}));
  CHECK(unseen.verdict == "fail");
  CHECK_HAS(unseen.text, "its cause cannot be seen");
}

TEST_CASE("with repeated runs a function is blamed even if it is nearly all of the program") {
  const Program base = {{"main;index;malloc", 20'000}, {"main", 100}};
  CHECK(gate(on_runners(base, {1, 1.01, 0.99}),
             on_runners(changed(base, {{"main;index;malloc", 1.4}}), {1, 1.01, 0.99}))
            .verdict == "fail index");
}

TEST_CASE("a library's function that is only inlined less is not blamed") {
  const Program base = {{"main;print;std::format", 200}, {"main;print;std::to_chars", 8000}, {"main;rank", 20'000}};
  CHECK(verdict(base, changed(base, {{"main;print;std::format", 16}, {"main;print;std::to_chars", 0.625}})) ==
        "pass");
}

TEST_CASE("a runtime's threads do not show how fast the runner was") {
  const Program base = {
      {"run;parse", 9000}, {"run;render", 9000}, {"run;store", 9000}, {"start_thread;malloc", 3000}};
  CHECK(verdict(base, changed(base, {{"start_thread;malloc", 0.8}}, 1.1)) == "pass");
  CHECK(verdict(base, changed(base, {{"run;parse", 1.4}})) == "fail parse");
}

TEST_CASE("a much slower runner does not put the blame on main") {
  const Program base = {
      {"main;parse", 700}, {"main;render", 600}, {"main;store", 600}, {"main;rank", 600}, {"_start;init", 90}};
  CHECK(verdict(base, changed(base, {{"main;parse", 1.4}, {"_start;init", 0.3}}, 1.7)) == "fail parse");
}

TEST_CASE("a caller is blamed for many small callees beside other own code") {
  const Program base = {{"main;serve;parse", 4000},
                        {"main;serve;price", 4000},
                        {"main;serve;render", 3000},
                        {"main;rank", 9000},
                        {"start_thread;malloc", 80'000}};
  CHECK(
      verdict(base,
              changed(base, {{"main;serve;parse", 1.7}, {"main;serve;price", 1.7}, {"main;serve;render", 1.7}})) ==
      "fail serve");
}

TEST_CASE("a library's function that fails alone leads to its only caller") {
  const Program base = {{"main;count;malloc", 100}, {"main;count", 650}, {"main;rank", 900}, {"main;print", 850}};
  CHECK(verdict(base, changed(base, {{"main;count;malloc", 2.65}})) == "fail count");
}

TEST_CASE("one pair of runs fails a growth that is over the limit by the noise of a single test") {
  Program base = {{"main;parse", 750}};
  for (const char* name : {"main;a", "main;b", "main;c", "main;d", "main;e", "main;f", "main;g"}) base[name] = 250;
  CHECK(verdict(base, changed(base, {{"main;parse", 1.255}})) == "fail parse");
  CHECK(!verdict(base, changed(base, {{"main;parse", 1.2}})).starts_with("fail"));
}

TEST_CASE("a faster runner does not hide a function that grew") {
  const Program base = {{"main;parse", 750}, {"main;render", 900}, {"main;store", 850}};
  CHECK(verdict(base, changed(base, {{"main;parse", 1.4}}, 0.88)) == "fail parse");
  CHECK(verdict(base, changed(base, {{"main;render", 0.8}, {"main;store", 0.8}})) == "pass");
}

TEST_CASE("one pair of runs cannot fail a function whose wait for memory comes and goes") {
  // The percentage of `probe` in each eighth of a run. All of it is at one instruction.
  const auto run_of = [](const std::vector<int>& shares) {
    test::Script script("cpu");
    script.thread("main");
    for (const int share : shares) {
      for (int sample = 0; sample < 350; ++sample) {
        script.run("main;work", 1);
        if (sample * share / 100 != (sample + 1) * share / 100) script.run("main;probe", 1);
      }
    }
    Profile run = script.profile();
    for (Location& location : run.locations) location.address = 0x1000 + location.lines.front().function;
    return run;
  };
  const auto verdict_on = [&](const std::vector<int>& shares) {
    RunCollector collector;
    collector.add(Side::base, run_of(std::vector(8, 12)));
    collector.add(Side::changed, run_of(shares));
    const Runs runs = collector.take();
    return judge(Comparison(runs, {}), 0.05).verdict;
  };
  CHECK(verdict_on(std::vector(8, 26)) == Verdict::fail);
  CHECK(verdict_on({14, 14, 40, 38, 20, 36, 16, 30}) == Verdict::cannot_judge);
  // A phase that is new is no drift.
  CHECK(verdict_on({0, 0, 0, 0, 0, 0, 100, 100}) == Verdict::fail);
}

TEST_CASE("a new function is blamed for new time and not for moved time") {
  const auto with = [](const Program& more, double render) {
    Program program = changed(usual_shop, {{"main;serve;render", render}});
    program.insert(more.begin(), more.end());
    return program;
  };
  CHECK(verdict(usual_shop, with({{"main;audit", 4000}}, 1)) == "fail audit");
  CHECK(verdict(usual_shop, with({{"main;serve;draw", 9000}}, 0)) == "pass");
  CHECK(verdict(usual_shop, with({{"main;serve;draw", 13'000}}, 0)) == "fail draw");
  CHECK(verdict(usual_shop, with({{"main;serve;render;layout", 6000}}, 1.0 / 3)) == "pass");
}

TEST_CASE("a slowdown of everything fails only with repeated runs") {
  const GateAnswer pair = gate({exactly(usual_shop)}, {exactly(changed(usual_shop, {}, 1.2))});
  CHECK(pair.verdict == "pass");
  CHECK_HAS(pair.text, "Everything took 20.0% longer");
  CHECK(verdict(usual_shop, changed(usual_shop, {}, 2)) == "cannot judge");
  const Files base = on_runners(usual_shop, {1, 1.01, 0.99});
  const GateAnswer repeated = gate(base, on_runners(usual_shop, {1.2, 1.21, 1.19}));
  CHECK(repeated.verdict == "fail");
  CHECK_HAS(repeated.text, "everything grew, by 20.0%");
  CHECK(gate(base, on_runners(usual_shop, {1.2})).verdict == "pass");
  CHECK(gate(base, base).verdict == "pass");
}

TEST_CASE("the spread between runs counts as noise") {
  CHECK(gate(on_runners(usual_shop, {0.7, 1, 1.3}), on_runners(usual_shop, {0.8, 1.2, 1.5})).verdict ==
        "cannot judge");
  const auto with_render = [](const std::vector<double>& factors) {
    Files files;
    for (const double factor : factors)
      files.push_back(exactly(changed(usual_shop, {{"main;serve;render", factor}})));
    return files;
  };
  CHECK(gate(with_render({0.5, 1, 1.5}), with_render({0.8, 1.4, 2})).verdict == "cannot judge");
  CHECK(gate(with_render({0.98, 1, 1.02}), with_render({1.38, 1.4, 1.42})).verdict == "fail render");
  CHECK(gate(on_runners(usual_shop, {0.9, 1, 1.1}),
             on_runners(changed(usual_shop, {{"main;serve;render", 1.4}}), {0.9, 1, 1.1}))
            .verdict == "fail render");
}

TEST_CASE("too few samples give no verdict but say how many would") {
  const Program few = changed(usual_shop, {}, 0.003);
  const GateAnswer answer = gate({exactly(few)}, {exactly(changed(few, {{"main;serve;render", 1.4}}))});
  CHECK(answer.verdict == "cannot judge");
  CHECK_HAS(answer.text, "too few samples for a limit of 5%; record about ");
  CHECK(verdict(few, few) == "cannot judge");
  CHECK(gate({""}, {exactly(usual_shop)}).verdict == "cannot judge");
  CHECK(gate({exactly(usual_shop)}, {""}).verdict == "cannot judge");
}

TEST_CASE("among many functions chance raises few findings and no alarm") {
  Program wide = {{"main;hot", 900}};
  for (int index = 0; index < 100; ++index) wide[fmt::format("main;f{}", index)] = 21;
  std::mt19937 random(1);
  int with_findings = 0;
  int caught = 0;
  for (int pair = 0; pair < 50; ++pair) {
    const GateAnswer same = gate({sampled(wide, random)}, {sampled(wide, random)});
    CHECK(!same.verdict.starts_with("fail"));
    with_findings += same.text.find("finding") != std::string::npos ? 1 : 0;
    caught +=
        gate({sampled(wide, random)}, {sampled(changed(wide, {{"main;hot", 1.5}}), random)}).verdict == "fail hot"
            ? 1
            : 0;
  }
  CHECK(with_findings <= 5);
  CHECK(caught >= 48);
}

TEST_CASE("repeated runs that vary widely raise few alarms") {
  std::mt19937 random(1);
  const auto runs = [&] {
    return Files{sampled(usual_shop, random, 0.15), sampled(usual_shop, random, 0.15),
                 sampled(usual_shop, random, 0.15)};
  };
  int alarms = 0;
  for (int round = 0; round < 100; ++round) alarms += gate(runs(), runs()).verdict.starts_with("fail") ? 1 : 0;
  CHECK(alarms <= 3);
}

TEST_CASE("a function keeps its identity across builds") {
  const std::vector<std::pair<std::string, std::string>> same = {
      {"parse", "parse.isra.0"},
      {"parse.constprop.1.cold", "parse.llvm.8837462"},
      {"parse(char*)", "parse(char*) [clone .part.0] [clone .cold]"},
      {"run()::{lambda(int)#1}::operator()", "run()::{lambda(int)#3}::operator()"},
      {"main::$_0::operator()", "main::$_12::operator()"},
      {"f()::'lambda'()::operator()", "f()::'lambda1'()::operator()"},
      {"app::run::{closure#0}::h0123456789abcdef", "app::run::{closure#2}::hfedcba9876543210"},
      {"main.serve.func1", "main.serve.func2.1"},
      {"Shop+<>c__DisplayClass3_0.<Main>b__0", "Shop+<>c__DisplayClass4_1.<Main>b__12"},
      {"Shop.<>c.<Main>b__9_0", "Shop.Main.{lambda#1}"},
      {"Shop.<Quote>d__9.MoveNext", "Shop.Quote"},
      {"Shop.<<Main>$>g__Check|0_1", "Shop.Main.Check"},
      {"Shop$$Lambda$14/0x0000000800c01.run", "Shop$$Lambda$15/0x00000008aa.run"},
      {"Shop.lambda$main$0", "Shop.lambda$main$3"},
      {"libfoo.so+0x1a40", "libfoo.so+0x1b00"},
      {"parse (shop.c:12)", "parse (shop.c:19)"},
      {"[sleeping in read: /tmp/a1]", "[sleeping in read: /tmp/b2]"}};
  for (const auto& [before, after] : same) CHECK(stable_name(before) == stable_name(after));
  for (const char* name :
       {"sha256", "Matrix<3>::solve", "v1.parse", "stage2", "main.func1", "os.part", "Weather.cold_start"})
    CHECK(stable_name(name) == name);
  CHECK(stable_name("libfoo.so+0x1a40") == "libfoo.so+0x?");
  CHECK(gate({"main;a.isra.0 3000\nmain;b 7000\n"}, {"main;a.llvm.77 4500\nmain;b.cold 7000\n"}).verdict ==
        "fail a");
}

TEST_CASE("events that only move to another function pass the gate") {
  RunCollector collector;
  for (const auto& [side, stacks] : {std::pair(Side::base, "main;await;fail 300\nmain;fail 100\n"),
                                     std::pair(Side::changed, "main;await;fail 100\nmain;pool;fail 300\n")}) {
    Profile run = read_folded(stacks);
    run.measure = {event::exceptions, unit::count};
    collector.add(side, run);
  }
  const Runs runs = collector.take();
  CHECK(judge(Comparison(runs, {}), 0.05).verdict == Verdict::pass);
}

TEST_CASE("the gate does not pass a profile that lacks some of its events") {
  const auto verdict_on = [](Weight thrown, std::uint64_t lost_in_base, std::uint64_t lost_in_new) {
    RunCollector collector;
    for (const auto& [side, count, lost] :
         {std::tuple(Side::base, Weight{1000}, lost_in_base), std::tuple(Side::changed, thrown, lost_in_new)}) {
      Profile run = read_folded("main;fail " + std::to_string(count) + "\n");
      run.measure = {event::exceptions, unit::count};
      run.statistics.emplace().lost_runtime_events = lost;
      collector.add(side, run);
    }
    const Runs runs = collector.take();
    return judge(Comparison(runs, {}), 0.05).verdict;
  };
  CHECK(verdict_on(1000, 0, 0) == Verdict::pass);
  CHECK(verdict_on(1000, 0, 1) == Verdict::cannot_judge);
  CHECK(verdict_on(2000, 0, 1) == Verdict::fail);
  CHECK(verdict_on(2000, 1, 0) == Verdict::cannot_judge);
}

TEST_CASE("quantiles agree with the tables") {
  CHECK_NEAR(normal_quantile(0.025), 1.960, 0.001);
  CHECK_NEAR(normal_quantile(1e-6), 4.753, 0.001);
  CHECK_NEAR(student_quantile(0.025, 1), 12.706, 0.001);
  CHECK_NEAR(student_quantile(0.005, 2), 9.925, 0.001);
  CHECK_NEAR(student_quantile(0.05, 5), 2.015, 0.001);
  CHECK_NEAR(student_quantile(0.001, 8), 4.501, 0.001);
}

}  // namespace
}  // namespace sampler::output
