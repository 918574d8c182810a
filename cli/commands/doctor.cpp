#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "attach/diagnosis.h"
#include "cli/commands/commands.h"
#include "cli/exit_if_stuck.h"
#include "cli/exit_status.h"
#include "cli/naming/module_advice.h"
#include "output/base/text.h"
#include "output/io/files.h"
#include "symbols/module_set.h"
#include "unwind/runtimes/runtime_set.h"

namespace sampler::cli {
namespace {

using Detail = symbols::ModuleNames::Detail;

attach::Finding diagnose_module(symbols::ModuleNames& module, bool is_deleted) {
  const Detail detail = module.detail();
  const std::string_view names = detail == Detail::lines                ? "functions, inlined calls and lines"
                                 : detail == Detail::functions          ? "functions, but no lines or inlined calls"
                                 : detail == Detail::exported_functions ? "stripped, and no debug file was found"
                                                                        : "no names";
  attach::Finding finding = {
      attach::Finding::Grade::fine, "names",
      fmt::format("{}{}: {}", module.path(), is_deleted ? " (deleted or replaced)" : "", names)};
  if (module.holds_managed_code())
    return {attach::Finding::Grade::fine, "names", module.path() + ": precompiled methods"};
  const std::vector<std::string> problems = module.problems();
  for (const std::string& problem : problems) finding.text += "; " + problem;
  if (detail != Detail::lines || !problems.empty()) finding.grade = attach::Finding::Grade::limited;
  if (detail != Detail::lines) finding.remedy = advice_for(module);
  return finding;
}

void add_runtimes(const attach::ProcessDiagnosis& diagnosis, symbols::ModuleSet& modules,
                  std::vector<attach::Finding>& findings) {
  const symbols::AddressSpace space(diagnosis.process, diagnosis.code, modules);
  unwind::RuntimeSet runtimes({diagnosis.process, modules, {.is_one_look = true}});
  runtimes.detect(space);
  runtimes.finish(space);
  unwind::RuntimeReport report;
  runtimes.add_to(report);
  for (const auto& [text, remedy] : report.problems)
    findings.push_back({attach::Finding::Grade::limited, "runtime", text, remedy});
  if (report.problems.empty() && !report.names.empty()) {
    findings.push_back({attach::Finding::Grade::fine, "runtime",
                        fmt::format("{}: {}", fmt::join(report.names, ", "),
                                    report.shown.empty() ? "generated code has names"
                                                         : fmt::to_string(fmt::join(report.shown, "; ")))});
  }
}

void add_process(const std::string& target, const NamingOptions& naming, std::vector<attach::Finding>& findings) {
  const ExitIfStuck exit_if_stuck(target);
  const attach::ProcessDiagnosis diagnosis = attach::diagnose_process(target);
  findings.insert(findings.end(), diagnosis.findings.begin(), diagnosis.findings.end());
  symbols::ModuleSet modules(naming.debug_folders);
  if (!diagnosis.code.empty()) add_runtimes(diagnosis, modules, findings);
  std::set<symbols::ModuleId> seen = {symbols::anonymous_code};
  for (const attach::Region& region : diagnosis.code) {
    symbols::Module& module = modules.open(diagnosis.process, region);
    if (seen.insert(module.id()).second && region.inode != 0)
      findings.push_back(diagnose_module(*module.names(), region.deleted));
  }
}

}  // namespace

int doctor_command(const std::string& target, const NamingOptions& naming) {
  std::vector<attach::Finding> findings = attach::diagnose_machine();
  if (!target.empty()) add_process(target, naming, findings);

  std::string text;
  for (const attach::Finding& finding : findings) {
    const std::string_view grade = finding.grade == attach::Finding::Grade::fine      ? "ok"
                                   : finding.grade == attach::Finding::Grade::limited ? "limited"
                                                                                      : "BLOCKED";
    text += fmt::format("{:<9}{:<15}{}\n", grade, finding.topic, output::printable(finding.text));
    if (!finding.remedy.empty()) text += fmt::format("{:<24}fix: {}\n", "", output::printable(finding.remedy));
  }
  output::write_file(std::string(output::standard_output), text);
  return std::ranges::count(findings, attach::Finding::Grade::blocked, &attach::Finding::grade) == 0
             ? exit_status::done
             : exit_status::not_done;
}

}  // namespace sampler::cli
