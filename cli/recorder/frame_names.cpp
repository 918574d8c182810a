#include "cli/recorder/frame_names.h"

#include <fmt/core.h>

#include "output/text.h"
#include "symbols/jit/jit_module.h"
#include "symbols/shared_code.h"

namespace sampler::cli {

void FrameNames::add(const unwind::Frame& frame) {
  if (!names_.contains(frame)) waiting_.insert(frame);
}

unwind::Frame FrameNames::add_text(symbols::ModuleId code, const std::string& text) {
  const unwind::Frame frame = {code, std::hash<std::string>()(text)};
  if (!names_.contains(frame)) {
    const std::string name = output::printable(text);
    names_[frame] = {{{name, code == kernel_code ? name : ""}}, true};
  }
  return frame;
}

bool FrameNames::name_some() {
  constexpr std::size_t most_at_once = 64;
  for (const std::uint64_t address : modules_.jit().take_renamed()) waiting_.insert({symbols::jit_code, address});
  if (waiting_.empty()) return false;
  symbols::Module& module = modules_[waiting_.begin()->code];
  std::vector<std::uint64_t> addresses;
  // They wait until they are named, since this thread may get stuck in a file.
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->code == module.id() && addresses.size() < most_at_once; ++next)
    addresses.push_back(next->offset);
  std::vector<symbols::Naming> namings =
      no_symbols_ ? std::vector<symbols::Naming>() : symbols::name_addresses(module, addresses);
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    symbols::Naming naming =
        no_symbols_ ? symbols::place_address(module, addresses[index]) : std::move(namings[index]);
    for (symbols::SourceFrame& source : naming.frames) {
      for (std::string* text : {&source.name, &source.system_name, &source.file, &source.class_name})
        *text = output::printable(*text);
    }
    symbols::Origin& origin = naming.origin;
    for (std::string* text : {&origin.class_name, &origin.assembly, &origin.path}) *text = output::printable(*text);
    names_[{module.id(), addresses[index]}] = std::move(naming);
  }
  waiting_.erase(waiting_.begin(), next);
  return true;
}

void FrameNames::leave_files_unread() {
  reads_files_ = false;
  std::erase_if(waiting_, [&](const unwind::Frame& frame) {
    if (frame.code == symbols::anonymous_code || frame.code == symbols::jit_code) return false;
    const std::string place = fmt::format("{}+{:#x}", modules_[frame.code].file_name(), frame.offset);
    names_[frame] = {{{output::printable(place)}}, false};
    return true;
  });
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
  for (const unwind::Frame& frame : frames)
    places.push_back({frame.code < marker_code ? &modules_[frame.code] : nullptr, frame.offset});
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

std::set<symbols::ModuleId> FrameNames::used_modules() const {
  std::set<symbols::ModuleId> used;
  for (const auto& [frame, naming] : names_) used.insert(frame.code);
  for (const unwind::Frame& frame : waiting_) used.insert(frame.code);
  for (const symbols::ModuleId none : {symbols::anonymous_code, symbols::jit_code, kernel_code, marker_code})
    used.erase(none);
  return used;
}

void FrameNames::forget_modules(const std::set<symbols::ModuleId>& modules) {
  for (const auto& [frame, naming] : names_) {
    if (modules.contains(frame.code)) waiting_.insert(frame);
  }
}

void FrameNames::trim(const std::set<unwind::Frame>& kept) {
  constexpr std::size_t most_kept = 50'000;
  told_apart_.clear();
  const bool are_many = names_.size() > most_kept;
  std::erase_if(names_, [&](const auto& entry) {
    const symbols::ModuleId code = entry.first.code;
    return (are_many || code == marker_code || code == symbols::anonymous_code) && !kept.contains(entry.first);
  });
}

}  // namespace sampler::cli
