// The formats that show samples in the order of time.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/formats/firefox.h"
#include "output/formats/firefox_samples.h"
#include "output/formats/pprof.h"
#include "output/formats/speedscope.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output::exports {
namespace {

using nlohmann::json;
using Lines = std::vector<std::string>;

// From a start to an end in milliseconds, in one of the stacks of `timed_profile`.
struct Stay {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  Index stack = 0;
};
enum : Index { parse, render, waiting };

// One thread, sampled each millisecond.
Profile timed_profile(const std::string& mode, Nanoseconds milliseconds, const std::vector<Stay>& stays) {
  Profile profile = {{mode}, millisecond};
  profile.mappings = {{"/opt/shop", "ab12"}};
  profile.functions = {{"main", "main", "main.c", 3},
                       {"parse", "parse", "parse.h", 10},
                       {"render", "render"},
                       {"[sleeping in read]"}};
  profile.locations = {{0, 16, {{1, 12}, {0, 5}}}, {0, 32, {{0, 6}}}, {0, 48, {{2}}}, {std::nullopt, 0, {{3}}}};
  profile.label_sets = {{{"process", "shop"}, {"pid", "7"}, {"thread", "front"}, {"tid", "7"}}};
  profile.stacks = {{{0}}, {{2, 1}}, {{3, 1}}};
  Timeline& timeline = profile.timeline.emplace(Timeline{1, 0, false, {{0, milliseconds * millisecond}}});
  for (const auto& [start, end, stack] : stays) {
    timeline.slices.push_back({{start * millisecond, end * millisecond}, (end - start) * millisecond, stack, 1});
    profile.stacks[stack].weight += (end - start) * millisecond;
    ++profile.stacks[stack].samples;
  }
  timeline.sort();
  return profile;
}

template <typename StackAt>
Profile busy_profile(Nanoseconds milliseconds, const StackAt& stack_at) {
  std::vector<Stay> stays(milliseconds);
  for (Nanoseconds time = 0; time < milliseconds; ++time) stays[time] = {time, time + 1, stack_at(time)};
  return timed_profile("cpu", milliseconds, stays);
}

// The cell in `row` of a column of one of the shared tables.
const json& cell(const json& file, const char* table, const char* column, const json& row) {
  return file.at("shared").at(table).at(column).at(row.get<std::size_t>());
}

std::string text_at(const json& file, const json& row) {
  return file.at("shared").at("stringArray").at(row.get<std::size_t>());
}

std::string firefox_stack(const json& file, const json& row) {
  if (row.is_null()) return "";
  const json& function = cell(file, "frameTable", "func", cell(file, "stackTable", "frame", row));
  const std::string callers = firefox_stack(file, cell(file, "stackTable", "prefix", row));
  return (callers.empty() ? "" : callers + ">") + text_at(file, cell(file, "funcTable", "name", function));
}

std::string speedscope_stack(const json& file, const json& frames) {
  Lines names;
  for (const std::size_t frame : frames) names.push_back(file.at("shared").at("frames").at(frame).at("name"));
  return fmt::format("{}", fmt::join(names, ">"));
}

// Of the first thread: time, stack, weight, and the CPU time since the sample before.
Lines firefox_samples(const Profile& profile) {
  const json file = json::parse(write_firefox(profile));
  const json& samples = file["threads"][0]["samples"];
  Lines lines;
  for (std::size_t row = 0; row < samples["length"]; ++row) {
    lines.push_back(fmt::format("{} {} {} {}", samples["time"][row].dump(),
                                firefox_stack(file, samples["stack"][row]), samples["weight"][row].dump(),
                                samples["threadCPUDelta"][row].dump()));
  }
  return lines;
}

Lines speedscope_samples(const Profile& profile) {
  const json file = json::parse(write_speedscope(profile, {}));
  const json& thread = file["profiles"][0];
  Lines lines;
  for (std::size_t row = 0; row < thread["samples"].size(); ++row) {
    lines.push_back(fmt::format("{} {}", speedscope_stack(file, thread["samples"][row]),
                                thread["weights"][row].get<double>() / millisecond));
  }
  return lines;
}

// By thread and stack.
using Weights = std::map<std::pair<std::string, std::string>, Weight>;

Weights without_zeros(Weights weights) {
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0 || entry.first.second.empty(); });
  return weights;
}

Weights own_weights(const Profile& profile) {
  Weights weights;
  for (const Stack& stack : profile.stacks) {
    Lines names;
    for (const Index location : stack.locations) {
      for (const Line& line : profile.locations[location].lines)
        names.push_back(profile.functions[line.function].name);
    }
    weights[{thread_title(profile.label_sets[stack.labels]),
             fmt::format("{}", fmt::join(names.rbegin(), names.rend(), ">"))}] += stack.weight;
  }
  return without_zeros(weights);
}

void require_whole_columns(const json& table) {
  for (const json& column : table) REQUIRE((!column.is_array() || column.size() == table.at("length")));
}

// Also requires what the viewer takes for granted.
Weights firefox_weights(const Profile& profile) {
  const json file = json::parse(write_firefox(profile));
  for (const json& table : file["shared"]) {
    if (table.is_object()) require_whole_columns(table);
  }
  Weights weights;
  for (const json& thread : file["threads"]) {
    const json& samples = thread["samples"];
    require_whole_columns(samples);
    require_whole_columns(thread["markers"]);
    const std::vector<double> times = samples["time"];
    REQUIRE(std::ranges::is_sorted(times));
    if (times.empty()) continue;
    REQUIRE(times.front() >= file["meta"]["profilingStartTime"].get<double>());
    REQUIRE(times.back() < file["meta"]["profilingEndTime"].get<double>());
    std::map<json, Weight> of_rows;
    for (std::size_t row = 0; row < times.size(); ++row)
      of_rows[samples["stack"][row]] += std::llround(samples["weight"][row].get<double>() * millisecond);
    const std::string title = fmt::format("{} ({})", thread["name"].get<std::string>(), thread["tid"].dump());
    for (const auto& [row, weight] : of_rows) weights[{title, firefox_stack(file, row)}] += weight;
  }
  return without_zeros(weights);
}

Weights speedscope_weights(const Profile& profile) {
  const json file = json::parse(write_speedscope(profile, {}));
  Weights weights;
  for (const json& thread : file["profiles"]) {
    REQUIRE(thread["samples"].size() == thread["weights"].size());
    for (std::size_t row = 0; row < thread["samples"].size(); ++row)
      weights[{thread["name"], speedscope_stack(file, thread["samples"][row])}] +=
          thread["weights"][row].get<Weight>();
  }
  return without_zeros(weights);
}

TEST_CASE("exports in time order keep the weight of each stack of each thread") {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Profile profile = test::random_profile(random);
    test::add_random_timeline(profile, random);
    if (seed % 3 == 0)
      SliceBudget(profile.stacks.size()).enforce(profile.timeline->slices, profile.timeline->grain);
    profile.timeline->sort();
    REQUIRE(firefox_weights(profile) == own_weights(profile));
    REQUIRE(speedscope_weights(profile) == own_weights(profile));
  }
}

TEST_CASE("hostile names are only text in exports in time order") {
  std::mt19937 random(1);
  Profile profile = read_pprof(write_pprof(test::hostile_profile()));
  test::add_random_timeline(profile, random);
  profile.host = profile.filters = printable(test::hostile_names().front());
  CHECK(own_weights(profile).size() == test::hostile_names().size());
  CHECK(firefox_weights(profile) == own_weights(profile));
  CHECK(speedscope_weights(profile) == own_weights(profile));
  CHECK(write_firefox(profile).find('<') == std::string::npos);
}

TEST_CASE("exported samples are in the order of time, and a pause belongs to no stack") {
  const Profile profile = timed_profile("cpu", 20, {{2, 3, render}, {3, 4, parse}, {4, 5, parse}, {9, 10, render}});
  CHECK(speedscope_samples(profile) == Lines{" 2", "main>render 1", "main>parse 2", " 4", "main>render 1", " 10"});
  CHECK(firefox_samples(profile) == Lines{"2 main>render 1 0", "3 main>parse 1 1000", "4 main>parse 1 1000",
                                          "5  0 1000", "9 main>render 1 0", "10  0 1000"});
}

TEST_CASE("slices that overlap are exported one after the other") {
  const Profile profile = timed_profile("cpu", 3, {{0, 2, parse}, {1, 2, render}});
  CHECK(speedscope_samples(profile) == Lines{"main>parse 2", "main>render 1"});
  CHECK(firefox_samples(profile) ==
        Lines{"0 main>parse 1 0", "1 main>parse 1 1000", "2 main>render 1 1000", "3  0 1000"});
}

TEST_CASE("a wait is exported as long as it was, and as no CPU time") {
  const Profile profile = timed_profile("wall", 5, {{0, 1, parse}, {1, 4, waiting}, {4, 5, parse}});
  CHECK(speedscope_samples(profile) == Lines{"main>parse 1", "main>[sleeping in read] 3", "main>parse 1"});
  CHECK(firefox_samples(profile) == Lines{"0 main>parse 1 0", "1 main>[sleeping in read] 1 1000",
                                          "2 main>[sleeping in read] 1 0", "3 main>[sleeping in read] 1 0",
                                          "4 main>parse 1 0", "5  0 1000"});
}

TEST_CASE("a track of many threads stays within the recording in the firefox format") {
  Profile profile = timed_profile("cpu", 100, std::vector<Stay>(8, {0, 100, parse}));
  profile.label_sets[0].erase("tid");
  const json file = json::parse(write_firefox(profile));
  CHECK(file["meta"]["profilingEndTime"] < 103);
  CHECK(file["threads"][0]["tid"] > 1'000'000'000);
  CHECK(file["threads"][0]["isMainThread"] == false);
}

TEST_CASE("a wait of a year does not make a firefox file large") {
  constexpr Nanoseconds year = 365LL * 86'400'000;
  const std::string text = write_firefox(timed_profile("wall", year, {{0, 50, parse}, {50, year, waiting}}));
  CHECK(text.size() < 50 * firefox::most_added_samples);
  // The short slice is still cut into periods.
  CHECK(text.find(R"("time":[0,1,2,3,)") != std::string::npos);
}

TEST_CASE("deep stacks make time coarser in speedscope, and keep their weight") {
  Profile profile = busy_profile(4000, [](Nanoseconds time) { return time % 2 == 0 ? parse : render; });
  for (Stack& stack : profile.stacks) stack.locations.resize(100'000, 1);
  const std::string text = write_speedscope(profile, {});
  CHECK(text.size() < speedscope_budget + 1'000'000);
  const std::size_t from = text.rfind(':') + 1;
  const std::vector<Weight> weights = json::parse(text.substr(from, text.find(']', from) + 1 - from));
  CHECK(weights.size() > 100);
  CHECK(std::accumulate(weights.begin(), weights.end(), Weight{}) == total_weight(profile));
}

TEST_CASE("a firefox frame has its file, line, module and kind, and says where it was inlined") {
  const std::string text = write_firefox(timed_profile("wall", 2, {{0, 1, parse}, {1, 2, waiting}}));
  CHECK(text.starts_with(R"({"meta":)"));
  const json file = json::parse(text);
  const json& thread = file["threads"][0];
  CHECK(json{thread["processName"], thread["pid"], thread["isMainThread"]} == json{"shop", "7", true});
  const auto of_leaf = [&](std::size_t sample, const char* column) {
    return cell(file, "frameTable", column, cell(file, "stackTable", "frame", thread["samples"]["stack"][sample]));
  };
  const auto of_function = [&](const char* column) { return cell(file, "funcTable", column, of_leaf(0, "func")); };
  CHECK(text_at(file, cell(file, "sources", "filename", of_function("source"))) == "parse.h");
  CHECK(json{of_function("lineNumber"), of_leaf(0, "line"), of_leaf(0, "inlineDepth")} == json{10, 12, 1});
  CHECK(text_at(file, cell(file, "nativeSymbols", "name", of_leaf(0, "nativeSymbol"))) == "main");
  const json& module = file["libs"][cell(file, "resourceTable", "lib", of_function("resource")).get<std::size_t>()];
  CHECK(json{module["name"], module["path"], module["codeId"]} == json{"shop", "/opt/shop", "ab12"});
  CHECK(file["meta"]["categories"][of_leaf(0, "category").get<std::size_t>()]["name"] == "Program");
  CHECK(file["meta"]["categories"][of_leaf(1, "category").get<std::size_t>()]["name"] == "Wait");
}

TEST_CASE("a method that was compiled twice is one function in the firefox format") {
  Profile profile = timed_profile("cpu", 2, {{0, 1, parse}, {1, 2, render}});
  profile.functions[1] = {"Cart.Sum", "", "", 0, "managed", "precompiled"};
  profile.functions[2] = {"Cart.Sum", "", "Cart.cs", 4, "managed", "optimised"};
  profile.locations[2].mapping.reset();
  const json file = json::parse(write_firefox(profile));
  const json& stacks = file["threads"][0]["samples"]["stack"];
  const json function = cell(file, "frameTable", "func", cell(file, "stackTable", "frame", stacks[0]));
  CHECK(function == cell(file, "frameTable", "func", cell(file, "stackTable", "frame", stacks[1])));
  CHECK(text_at(file, cell(file, "sources", "filename", cell(file, "funcTable", "source", function))) == "Cart.cs");
}

// Each as its track, name, start and end.
Lines firefox_markers(const Profile& profile) {
  const json file = json::parse(write_firefox(profile));
  Lines lines;
  for (const json& thread : file["threads"]) {
    const json& markers = thread["markers"];
    for (std::size_t row = 0; row < markers["length"]; ++row) {
      lines.push_back(fmt::format("{}, {}, {}, {}", thread["name"].get<std::string>(),
                                  text_at(file, markers["name"][row]), markers["startTime"][row].dump(),
                                  markers["endTime"][row].dump()));
    }
  }
  return lines;
}

TEST_CASE("spikes, collections and time that was not recorded are markers in the firefox format") {
  Profile profile = busy_profile(10'000, [](Nanoseconds time) { return time / 400 == 10 ? render : parse; });
  CHECK(firefox_markers(profile) == Lines{"front, Spike: change, 4000, 4400"});
  CHECK(json::parse(write_firefox(profile))["threads"][0]["markers"]["data"][0]["function"] == "render");

  profile = timed_profile("cpu", 50, {{0, 1, parse}, {1, 3, render}, {3, 4, parse}});
  profile.timeline->recorded = {{0, 10 * millisecond}, {40 * millisecond, 50 * millisecond}};
  profile.label_sets.push_back(profile.label_sets[0]);
  profile.label_sets[1]["activity"] = "gc";
  profile.stacks[render].labels = 1;
  CHECK(firefox_markers(profile) == Lines{"[events], Garbage collection, 1, 3", "[events], Not recorded, 10, 40"});
}

TEST_CASE("a recording with no samples has a track, which Firefox Profiler needs") {
  Profile profile = {{}, millisecond};
  profile.timeline = {1, 0, false, {{0, one_second}}};
  CHECK(json::parse(write_firefox(profile))["threads"].size() == 1);
}

TEST_CASE("no times are made up for a profile that has none") {
  Profile profile = timed_profile("cpu", 20, {{2, 3, render}, {3, 4, parse}, {9, 10, render}, {11, 12, waiting}});
  profile.timeline.reset();
  CHECK_THROWS_AS(write_firefox(profile), Error);
  CHECK(speedscope_samples(profile) == Lines{"main>parse 1", "main>render 2", "main>[sleeping in read] 1"});
}

}  // namespace
}  // namespace sampler::output::exports
