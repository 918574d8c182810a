#include <fmt/format.h>

#include <map>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/export/destinations.h"
#include "cli/log.h"
#include "cli/naming/debuginfod.h"
#include "cli/naming/frame_names.h"
#include "cli/naming/function_table.h"
#include "cli/naming/module_advice.h"
#include "cli/recorder/trace_import.h"
#include "cli/signals.h"
#include "cli/units.h"
#include "output/input.h"
#include "symbols/shared_code.h"

namespace sampler::cli {
namespace {

output::Profile read_profile(const std::string& path) {
  output::Profile profile = output::read_merged({path}, log::warning, import_trace);
  if (profile.statistics) return profile;
  // Its addresses would be those of a process, where ours are a module's own.
  throw output::Error(fmt::format("'{}' was not recorded by sampler", path),
                      "give a .pb.gz file from `sampler attach` or `sampler run`; folded stacks have no addresses");
}

// For each mapping, its module. Null where there is no file to look for.
std::vector<symbols::ModuleNames*> open_modules(const output::Profile& profile, symbols::ModuleSet& modules,
                                                const NamingOptions& naming) {
  std::map<std::pair<std::string, std::string>, symbols::ModuleNames*> opened;
  // Managed code was named when it was recorded.
  for (const output::Location& location : profile.locations) {
    if (!location.mapping) continue;
    const output::Mapping& mapping = profile.mappings[*location.mapping];
    const bool is_managed = profile.functions[location.lines.back().function].kind == output::code::managed ||
                            (mapping.build_id.empty() && mapping.path.ends_with(".dll"));
    if (!is_managed && !mapping.path.starts_with('[')) opened[{mapping.path, mapping.build_id}] = nullptr;
  }
  for (auto& [file, module] : opened) module = modules.open_recorded(file.first, file.second).names().get();
  if (naming.debuginfod) {
    Debuginfod debuginfod(modules, naming.debuginfod_timeout);
    std::set<std::string> absent;
    for (const auto& [file, module] : opened)
      absent.insert(module->is_readable() ? module->missing_build_id() : file.second);
    debuginfod.fetch(absent);
    FrameNames::Modules wanted;
    for (auto& [file, module] : opened) {
      if (!module->is_readable()) module = modules.open_recorded(file.first, file.second).names().get();
      wanted.push_back(modules[module->id()].names());
    }
    debuginfod.complete(wanted);
  }
  std::vector<symbols::ModuleNames*> by_mapping;
  by_mapping.reserve(profile.mappings.size());
  for (const output::Mapping& mapping : profile.mappings)
    by_mapping.push_back(opened[{mapping.path, mapping.build_id}]);
  return by_mapping;
}

// A frame never loses what it has: the machine that recorded it may have had files that this one lacks.
bool tells_more(const symbols::Naming& naming, symbols::ModuleNames& module, const output::Location& location,
                const output::Profile& profile) {
  // Without debug information here, a plain name may be one that was told apart there.
  if (is_shared(naming) && module.detail() == symbols::ModuleNames::Detail::lines) return true;
  const bool was_named =
      !location.lines.empty() && !profile.functions[location.lines.back().function].system_name.empty();
  const bool had_line = !location.lines.empty() && location.lines.front().number != 0;
  return was_named ? naming.is_named && !had_line && naming.frames.front().line != 0
                   : naming.is_named || naming.frames.front().line != 0;
}

// The kind of a runtime's or the kernel's code was known only while it was recorded.
std::vector<output::Line> lines_like(const output::Function& old, symbols::Naming naming, FunctionTable& table) {
  if (old.kind == output::code::runtime) naming.origin.kind = symbols::CodeKind::runtime;
  if (old.kind == output::code::kernel) naming.origin.kind = symbols::CodeKind::kernel;
  return table.lines_of(naming);
}

// Gives shared code a location for each function that its callers show it to be.
void tell_locations_apart(output::Profile& profile, const unwind::Frames& frames, const FrameNames& names,
                          const std::vector<output::Function>& functions, FunctionTable& table) {
  std::map<const symbols::Naming*, output::Index> added;
  for (output::Stack& stack : profile.stacks) {
    unwind::Frames in_stack;
    for (const output::Index location : stack.locations) in_stack.push_back(frames[location]);
    const std::vector<const symbols::Naming*> namings = names.of_stack(in_stack);
    for (std::size_t index = 0; index < in_stack.size(); ++index) {
      if (namings[index] == &names.of(in_stack[index])) continue;
      const auto [entry, is_new] =
          added.try_emplace(namings[index], static_cast<output::Index>(profile.locations.size()));
      if (is_new) {
        output::Location location = profile.locations[stack.locations[index]];
        location.lines = lines_like(functions[location.lines.back().function], *namings[index], table);
        profile.locations.push_back(std::move(location));
      }
      stack.locations[index] = entry->second;
    }
  }
}

// Returns how many frames of each module are left without a name.
std::map<symbols::ModuleNames*, std::uint64_t> rename_locations(
    output::Profile& profile, const std::vector<symbols::ModuleNames*>& by_mapping, symbols::ModuleSet& modules,
    FrameNames& names) {
  const auto module_of = [&](const output::Location& location) {
    return location.mapping ? by_mapping[*location.mapping] : nullptr;
  };
  unwind::Frames frames;
  NameRequester requester(modules);
  for (const output::Location& location : profile.locations) {
    const symbols::ModuleNames* module = module_of(location);
    frames.push_back(module != nullptr ? unwind::Frame{module->id(), location.address}
                                       : unwind::Frame{symbols::anonymous_code});
    requester.add(frames.back());
  }
  names.add(requester.take());
  names.name_all();

  std::map<symbols::ModuleNames*, std::uint64_t> unnamed;
  std::vector<output::Function> functions;
  FunctionTable table(functions);
  std::uint64_t unnamed_frames = 0;
  for (output::Location& location : profile.locations) {
    symbols::ModuleNames* module = module_of(location);
    const symbols::Naming* naming = module != nullptr ? &names.of({module->id(), location.address}) : nullptr;
    if (naming != nullptr && tells_more(*naming, *module, location, profile)) {
      location.lines = lines_like(profile.functions[location.lines.back().function], *naming, table);
    } else {
      for (output::Line& line : location.lines) line.function = table.index_of(profile.functions[line.function]);
    }
    const bool is_marker = !location.mapping && location.address == 0;
    const bool is_named =
        is_marker || (!location.lines.empty() && !functions[location.lines.back().function].system_name.empty());
    unnamed_frames += is_named ? 0 : 1;
    if (module != nullptr) unnamed[module] += is_named ? 0 : 1;
  }
  tell_locations_apart(profile, frames, names, functions, table);
  profile.functions = std::move(functions);
  profile.statistics->unnamed_frames = unnamed_frames;
  return unnamed;
}

}  // namespace

int symbolize_command(const std::string& path, const NamingOptions& naming, const OutputOptions& files) {
  const Destinations destinations(files);
  output::Profile profile = read_profile(path);
  if (naming.debuginfod) catch_stop_signals(true);
  symbols::ModuleSet modules(naming.debug_folders);
  FrameNames names(false);
  const std::uint64_t unnamed_before = profile.statistics->unnamed_frames;
  const auto unnamed = rename_locations(profile, open_modules(profile, modules, naming), modules, names);

  const Destinations::Saved saved =
      destinations.save(profile, static_cast<attach::ProcessId>(profile.statistics->pid));
  const std::uint64_t left = profile.statistics->unnamed_frames;
  log::info(fmt::format("Named {}; {} left without a name",
                        format_count(unnamed_before - std::min(left, unnamed_before), "frame"),
                        format_count(left, "")));
  for (const auto& [module, count] : unnamed) {
    const std::string advice = module->is_readable()
                                   ? advice_for(*module)
                                   : "no file here has its build id; pass --debug-dir or --debuginfod";
    if (count > 0) log::info(fmt::format("  {} ({}): {}", module->path(), format_count(count, "frame"), advice));
    std::ranges::for_each(warnings_about(*module), log::warning);
  }
  if (!saved.files.empty()) log::info(fmt::format("Wrote {}", fmt::join(saved.files, ", ")));
  if (saved.failure) throw output::Error(*saved.failure);
  return exit_status::done;
}

}  // namespace sampler::cli
