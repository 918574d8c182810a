#include "output/profile/statistics.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "output/base/error.h"
#include "output/base/text.h"

namespace sampler::output {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view comment_start = R"({"sampler_format":)";

template <typename Record, typename Visit>
void for_each_field(Record& statistics, const Visit& visit) {
  visit("engine", statistics.engine);
  visit("mode", statistics.mode);
  visit("ended_by", statistics.ended_by);
  visit("pid", statistics.pid);
  visit("period_s", statistics.period_s);
  visit("duration_s", statistics.duration_s);
  visit("sampled_s", statistics.sampled_s);
  visit("unsampled_s", statistics.unsampled_s);
  visit("user_s", statistics.user_s);
  visit("system_s", statistics.system_s);
  visit("queued_s", statistics.queued_s);
  visit("throttled_s", statistics.throttled_s);
  visit("samples", statistics.samples);
  visit("complete_stacks", statistics.complete_stacks);
  visit("unnamed_frames", statistics.unnamed_frames);
  visit("ticks", statistics.ticks);
  visit("missed_ticks", statistics.missed_ticks);
  visit("threads", statistics.threads);
  visit("processes", statistics.processes);
  visit("refused_processes", statistics.refused_processes);
  visit("stops", statistics.stops);
  visit("spared_stops", statistics.spared_stops);
  visit("refused_stops", statistics.refused_stops);
  visit("stop_us_p50", statistics.stop_us_p50);
  visit("stop_us_p99", statistics.stop_us_p99);
  visit("held_s", statistics.held_s);
  visit("profiler_cpu_s", statistics.profiler_cpu_s);
  visit("restarted_calls", statistics.restarted_calls);
  visit("shortened_calls", statistics.shortened_calls);
  visit("event_samples", statistics.event_samples);
  visit("bpf_samples", statistics.bpf_samples);
  visit("lost_records", statistics.lost_records);
  visit("runtimes", statistics.runtimes);
  visit("gc_collections", statistics.gc_collections);
  visit("gc_pause_s", statistics.gc_pause_s);
  visit("gc_longest_pause_s", statistics.gc_longest_pause_s);
  visit("activity_s", statistics.activity_s);
  visit("exceptions", statistics.exceptions);
  visit("allocated_bytes", statistics.allocated_bytes);
  visit("unheard_s", statistics.unheard_s);
  visit("contentions", statistics.contentions);
  visit("contention_s", statistics.contention_s);
  visit("lost_runtime_events", statistics.lost_runtime_events);
  visit("rejected_jit_records", statistics.rejected_jit_records);
  visit("trigger", statistics.trigger);
}

Json as_json(const Statistics& statistics) {
  Json json = Json::object();
  for_each_field(statistics, [&](const char* name, const auto& value) { json[name] = value; });
  return json;
}

}  // namespace

void add_statistics(Statistics& sum, const Statistics& more) {
  using S = Statistics;
  for (const auto time :
       {&S::duration_s, &S::sampled_s, &S::unsampled_s, &S::user_s, &S::system_s, &S::queued_s, &S::throttled_s,
        &S::held_s, &S::profiler_cpu_s, &S::gc_pause_s, &S::contention_s, &S::unheard_s})
    sum.*time += more.*time;
  for (const auto count : {&S::samples, &S::complete_stacks, &S::ticks, &S::missed_ticks, &S::stops,
                           &S::spared_stops, &S::refused_stops, &S::refused_processes, &S::restarted_calls,
                           &S::shortened_calls, &S::event_samples, &S::bpf_samples, &S::lost_records,
                           &S::allocated_bytes, &S::contentions, &S::lost_runtime_events, &S::rejected_jit_records})
    sum.*count += more.*count;
  for (const auto most : {&S::unnamed_frames, &S::threads, &S::processes})
    sum.*most = std::max(sum.*most, more.*most);
  for (const auto longest : {&S::stop_us_p50, &S::stop_us_p99, &S::gc_longest_pause_s})
    sum.*longest = std::max(sum.*longest, more.*longest);
  sum.runtimes.insert(more.runtimes.begin(), more.runtimes.end());
  for (std::size_t generation = 0; generation < sum.gc_collections.size(); ++generation)
    sum.gc_collections[generation] += more.gc_collections[generation];
  for (const auto& [activity, time] : more.activity_s) sum.activity_s[activity] += time;
  for (const auto& [type, count] : more.exceptions) sum.exceptions[type] += count;
  limit_exception_types(sum);
}

void limit_exception_types(Statistics& statistics) {
  constexpr std::size_t most_exception_types = 50;
  auto& types = statistics.exceptions;
  if (types.size() <= most_exception_types) return;
  std::uint64_t others = types["[other]"];
  types.erase("[other]");
  std::multimap<std::uint64_t, std::string> by_count;
  for (const auto& [type, count] : types) by_count.emplace(count, type);
  for (auto rarest = by_count.begin(); types.size() >= most_exception_types; ++rarest) {
    others += rarest->first;
    types.erase(rarest->second);
  }
  types["[other]"] = others;
}

std::string summary_json(const Summary& summary) {
  Json json = as_json(summary.statistics);
  const auto list_of = [](const std::vector<HotFunction>& functions) {
    Json list = Json::array();
    for (const HotFunction& function : functions)
      list.push_back({{"name", function.name}, {"self", function.self}, {"total", function.total}});
    return list;
  };
  Json modules = Json::array();
  for (const UnnamedModule& module : summary.modules_without_symbols) {
    modules.push_back({{"path", module.path},
                       {"build_id", module.build_id},
                       {"self", module.self},
                       {"total", module.total},
                       {"remedy", module.remedy}});
  }
  json["hottest"] = list_of(summary.hottest);
  json["hottest_own"] = list_of(summary.hottest_own);
  json["modules_without_symbols"] = std::move(modules);
  json["unoptimised"] = Json::array();
  for (const UnoptimisedMethod& method : summary.unoptimised)
    json["unoptimised"].push_back(
        {{"name", method.name}, {"tier", method.tier}, {"self", method.self}, {"total", method.total}});
  json["busiest_processes"] = Json::array();
  for (const BusyProcess& process : summary.busiest_processes) {
    json["busiest_processes"].push_back({{"pid", process.pid != 0 ? Json(process.pid) : Json()},
                                         {"title", process.title},
                                         {"share", process.share},
                                         {"time_s", process.time_s},
                                         {"system_s", process.system_s}});
  }
  json["refused"] = Json::array();
  for (const RefusedProcess& process : summary.refused) {
    json["refused"].push_back({{"pid", process.pid != 0 ? Json(process.pid) : Json()},
                               {"name", process.name},
                               {"cause", process.cause},
                               {"remedy", process.remedy}});
  }
  json["spikes"] = summary.spikes;
  json["files"] = summary.files;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string stored_comment(const StoredFacts& facts) {
  Json json = {{"sampler_format", format_version}};
  if (!facts.host.empty()) json["host"] = facts.host;
  if (facts.statistics) json["statistics"] = as_json(*facts.statistics);
  return json.dump();
}

bool is_stored_comment(std::string_view comment) { return comment.starts_with(comment_start); }

StoredFacts parse_stored_comment(std::string_view comment) try {
  const Json json = Json::parse(comment);
  const int version = json.at("sampler_format");
  if (version > format_version) {
    throw LaterVersion(
        fmt::format("the profile has format version {}, and this sampler reads up to {}", version, format_version),
        "use a newer sampler");
  }
  StoredFacts facts = {std::nullopt, printable(json.value("host", ""))};
  if (!json.contains("statistics")) return facts;
  Statistics& statistics = facts.statistics.emplace();
  for_each_field(statistics,
                 [&](const char* name, auto& value) { value = json.at("statistics").value(name, value); });
  for (std::string* text : {&statistics.engine, &statistics.mode, &statistics.ended_by, &statistics.trigger})
    *text = printable(*text);
  return facts;
} catch (const Json::exception&) {
  throw Error("the profile's statistics are damaged", "copy or record it again");
}

}  // namespace sampler::output
