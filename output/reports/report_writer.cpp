#include "output/reports/report_writer.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "output/profile/amounts.h"
#include "output/profile/processes.h"
#include "output/reports/report_head.h"

namespace sampler::output {
namespace {

using Json = nlohmann::ordered_json;

// Half the width of the 95% interval. Another tool's count of bytes or of events has none that is known.
double error_of(const Tally& part, const Report& report, const Measure& measure) {
  const bool is_sampled =
      (measure.is_time() || measure.is_samples() || measure.is_events() || measure.unit == unit::events) &&
      !measure.is_complete();
  return is_sampled && part.weight > 0 ? 1.96 * std::sqrt(share_variance(part, report.all)) : 0;
}

bool is_tree(View view) { return view == View::tree || view == View::callers || view == View::callees; }

// By the names of their rows.
std::map<std::string, ProcessList::Process> processes_of_rows(const Profile& profile, Key key) {
  if (key != Key::pid) return {};
  std::map<std::string, ProcessList::Process> by_name;
  const ProcessList processes(profile);
  for (const ProcessList::Process& process : processes.all())
    by_name.emplace(title_with_id(process.title, process.id), process);
  return by_name;
}

// Row by row, since a document in memory takes many times the size of its text.
void add_json_rows(const Profile& profile, const ReportOptions& options, const Report& report, std::string& text) {
  const Measure& measure = profile.measure;
  const auto processes = processes_of_rows(profile, options.text.by);
  for (const Row& row : report.rows) {
    Json entry = {{"name", row.name},
                  {"self", share_of(row.self, report.all)},
                  {"total", share_of(row.total, report.all)},
                  {"self_error", error_of(row.self, report, measure)},
                  {"total_error", error_of(row.total, report, measure)}};
    if (!row.home.module.empty()) entry["module"] = row.home.module;
    if (!row.home.file.empty()) entry["file"] = row.home.file;
    if (const auto found = processes.find(row.name); found != processes.end()) {
      entry["pid"] = found->second.id != 0 ? Json(found->second.id) : Json();
      entry["title"] = found->second.title;
    }
    if (is_tree(options.view)) entry["depth"] = row.depth;
    if (row.wait) {
      entry.update({{"function", row.wait->function},
                    {"kind", row.wait->kind},
                    {"waits_on", row.wait->waits_on},
                    {"idle", row.wait->is_idle}});
    }
    for (const char letter : (&row == report.rows.data() ? "\n" : ",\n") + entry.dump(2))
      letter == '\n' ? text += "\n    " : text += letter;
  }
  if (!report.rows.empty()) text += "\n  ";
}

std::string as_json(const Profile& profile, double kept, const ReportOptions& options, const Report& report) {
  Json json = report_head(profile, kept, options);
  json["rows_left_out"] = report.left_out;
  const std::string frame = json.dump(2) + "\n";
  const std::size_t end_of_rows = frame.rfind(']');
  std::string text = frame.substr(0, end_of_rows);
  add_json_rows(profile, options, report, text);
  text += frame.substr(end_of_rows);
  return text;
}

Table table_of_waits(const Measure& measure, const Report& report) {
  Table table({"share", std::string(measure.is_time() ? "time" : title_of(measure)), "function: what it waits on"});
  for (const Row& row : report.rows) {
    const std::string_view name = row.name;
    const std::size_t size = row.wait ? row.wait->function.size() : 0;
    table.add_function({format_share(share_of(row.self, report.all)), format_weight(measure, row.self.weight)},
                       name.substr(0, size), 0, name.substr(size));
  }
  return table;
}

Table table_of(const Measure& measure, const ReportOptions& options, const Report& report) {
  if (options.view == View::waits) return table_of_waits(measure, report);
  const bool shows_total = options.view != View::flat || options.by_total;
  const std::string amount =
      fmt::format("{} {}", shows_total ? "total" : "self", measure.is_time() ? "time" : title_of(measure));
  const std::string names = fmt::format("{}{}", name_of(options.text.by),
                                        options.view == View::callers   ? ", then its callers"
                                        : options.view == View::callees ? ", then what it calls"
                                                                        : "");
  Table table({"self", "", "total", "", amount, names}, names_code(options.text.by));
  for (const Row& row : report.rows) {
    const auto share = [&](const Tally& part) {
      return part.weight > 0 ? format_share(share_of(part, report.all)) : "-";
    };
    const auto error = [&](const Tally& part) {
      const double margin = error_of(part, report, measure);
      // Beside "100.0%" a small one would only be clutter.
      return part.weight == report.all.weight && margin < 0.01 ? "" : margin_text(margin);
    };
    const double weight = (shows_total ? row.total : row.self).weight;
    table.add({share(row.self), error(row.self), share(row.total), error(row.total),
               weight > 0 ? format_weight(measure, weight) : "-"},
              qualified(row.name, row.home), row.depth);
  }
  return table;
}

}  // namespace

std::string write_report(const Profile& profile, double kept, const ReportOptions& options, const Style& style) {
  const Report report = make_report(profile, options);
  if (style.kind == Style::Kind::json) return as_json(profile, kept, options, report);

  std::string text = report_heading(profile, kept);
  if (!report.rows.empty()) text = table_of(profile.measure, options, report).write(style).insert(0, text + "\n");
  if (report.left_out > 0) {
    text += fmt::format("\n{} more {} left out by --top or --threshold\n", format_count(report.left_out, ""),
                        !is_tree(options.view) ? (report.left_out == 1 ? "row" : "rows")
                                               : (report.left_out == 1 ? "branch" : "branches"));
  }
  if (report.rows.empty() && report.left_out == 0 && options.view == View::waits) {
    text += profile.measure.name == "cpu"
                ? "\nA profile of CPU time has no waits; record with --mode wall\n"
                : "\nNo thread waits in the program's own code; goroutines and other tasks are in `sampler dump`\n";
  }
  if (report.rows.empty() && report.left_out == 0 && options.subject)
    text += nothing_matches(profile, *options.subject, style);
  return text;
}

}  // namespace sampler::output
