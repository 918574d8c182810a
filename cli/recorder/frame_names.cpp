#include "cli/recorder/frame_names.h"

#include "output/text.h"
#include "symbols/jit/jit_module.h"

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
  for (; !waiting_.empty() && waiting_.begin()->code == module.id() && addresses.size() < most_at_once;
       waiting_.erase(waiting_.begin())) {
    addresses.push_back(waiting_.begin()->offset);
  }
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
  return true;
}

void FrameNames::name_all() {
  while (name_some()) {
  }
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
  const bool are_many = names_.size() > most_kept;
  std::erase_if(names_, [&](const auto& entry) {
    const symbols::ModuleId code = entry.first.code;
    return (are_many || code == marker_code || code == symbols::anonymous_code) && !kept.contains(entry.first);
  });
}

}  // namespace sampler::cli
