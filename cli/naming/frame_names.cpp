#include "cli/naming/frame_names.h"

#include <fmt/core.h>

#include "output/base/text.h"
#include "symbols/shared_code.h"

namespace sampler::cli {
namespace {

symbols::Naming made_printable(symbols::Naming naming) {
  for (symbols::SourceFrame& source : naming.frames) {
    for (std::string* text :
         {&source.name, &source.system_name, &source.file, &source.class_name, &source.assembly})
      *text = output::printable(*text);
  }
  symbols::Origin& origin = naming.origin;
  for (std::string* text : {&origin.class_name, &origin.assembly, &origin.path}) *text = output::printable(*text);
  return naming;
}

// One name for many functions. Each keeps its offset, for `symbolize`.
void name_by_activity(const unwind::Frame& frame, symbols::Naming& naming) {
  if (naming.is_named || !frame.activity) return;
  naming.frames.back().name = frame.activity == unwind::Activity::none
                                  ? "[runtime]"
                                  : fmt::format("[runtime: {}]", name_of(*frame.activity));
}

}  // namespace

void FrameNames::add(NameRequests requests) {
  for (auto& module : requests.modules) modules_.try_emplace(module->id(), module);
  for (const unwind::Frame& frame : requests.frames) {
    const auto [entry, is_new] = names_.try_emplace(frame);
    entry->second.interval = requests.interval;
    if (is_new) waiting_.insert(frame);
  }
  for (auto& [frame, naming] : requests.known)
    names_[frame] = {made_printable(std::move(naming)), requests.interval};
}

std::vector<symbols::Naming> FrameNames::find_names(symbols::ModuleNames& module,
                                                    std::span<const std::uint64_t> addresses) const {
  const bool may_read = reads_files_ || module.id() == symbols::anonymous_code;
  if (may_read && !no_symbols_) return symbols::name_addresses(module, addresses);
  std::vector<symbols::Naming> namings;
  namings.reserve(addresses.size());
  for (const std::uint64_t address : addresses) {
    namings.push_back(may_read ? symbols::place_address(module, address)
                               : symbols::Naming{{{fmt::format("{}+{:#x}", module.file_name(), address)}}});
  }
  return namings;
}

bool FrameNames::name_some() {
  constexpr std::size_t most_at_once = 64;
  if (waiting_.empty()) return false;
  symbols::ModuleNames& module = *modules_.at(waiting_.begin()->code);
  std::vector<std::uint64_t> addresses;
  // They wait until they are named, since this thread may get stuck in a file.
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->code == module.id() && addresses.size() < most_at_once; ++next)
    addresses.push_back(next->offset);
  std::vector<symbols::Naming> namings = find_names(module, addresses);
  auto frame = waiting_.begin();
  for (symbols::Naming& naming : namings) {
    if (!no_symbols_) name_by_activity(*frame, naming);
    names_.at(*frame++).naming = made_printable(std::move(naming));
  }
  waiting_.erase(waiting_.begin(), next);
  return true;
}

void FrameNames::name_all() {
  while (name_some()) {
  }
}

std::vector<const symbols::Naming*> FrameNames::of_stack(const unwind::Frames& frames) const {
  std::vector<const symbols::Naming*> namings;
  namings.reserve(frames.size());
  for (const unwind::Frame& frame : frames) namings.push_back(&of(frame));
  if (!reads_files_ ||
      std::ranges::none_of(namings, [](const symbols::Naming* naming) { return is_shared(*naming); }))
    return namings;

  std::vector<symbols::CodePlace> places;
  places.reserve(frames.size());
  for (const unwind::Frame& frame : frames) places.push_back({module(frame.code), frame.offset});
  const std::vector<const symbols::SourceFrame*> functions = symbols::tell_apart(places);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const symbols::SourceFrame* function = functions[index];
    if (function == nullptr || !is_shared(*namings[index])) continue;
    const auto [entry, is_new] = told_apart_.try_emplace({frames[index], function->system_name}, *namings[index]);
    if (is_new)
      entry->second.frames = {{output::printable(function->name), output::printable(function->system_name)}};
    namings[index] = &entry->second;
  }
  return namings;
}

symbols::ModuleNames* FrameNames::module(symbols::ModuleId id) const {
  const auto found = modules_.find(id);
  return found != modules_.end() ? found->second.get() : nullptr;
}

FrameNames::Modules FrameNames::files() const {
  Modules files;
  for (const auto& [id, module] : modules_) {
    if (id != symbols::anonymous_code) files.push_back(module);
  }
  return files;
}

void FrameNames::name_again(const std::set<symbols::ModuleId>& modules) {
  for (const auto& [frame, name] : names_) {
    if (modules.contains(frame.code)) waiting_.insert(frame);
  }
}

FrameNames::Modules FrameNames::forget_before(std::uint64_t interval) {
  told_apart_.clear();
  // The resolver's `Module` is the only other owner.
  const auto is_mapped = [&](symbols::ModuleId id) {
    const auto found = modules_.find(id);
    return id != symbols::anonymous_code && found != modules_.end() && found->second.use_count() > 1;
  };
  std::unordered_set<symbols::ModuleId> used;
  std::erase_if(names_, [&](const auto& entry) {
    const auto& [frame, name] = entry;
    const bool is_kept = name.interval >= interval || waiting_.contains(frame) ||
                         (name.interval + 1 == interval && is_mapped(frame.code));
    if (is_kept) used.insert(frame.code);
    return !is_kept;
  });
  Modules gone;
  std::erase_if(modules_, [&](const auto& entry) {
    const bool is_gone = !used.contains(entry.first) && entry.second.use_count() == 1;
    if (is_gone) gone.push_back(entry.second);
    return is_gone;
  });
  return gone;
}

}  // namespace sampler::cli
