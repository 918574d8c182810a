#include "symbols/jit/jit_module.h"

#include <fmt/core.h>

namespace sampler::symbols {
namespace {

constexpr JitModule::MethodId nameless = 0;

}  // namespace

JitModule::JitModule(ModuleId id) : Module(id, "[jit]") { add_unnamed(0); }

JitModule::MethodId JitModule::append(Method method) {
  if (is_full()) return nameless;
  methods_.push_back(std::move(method));
  return static_cast<MethodId>(methods_.size() - 1);
}

JitModule::MethodId JitModule::add(Naming naming, Lines lines) {
  if (lines || is_full()) return append({std::move(naming), std::move(lines)});
  const Origin& origin = naming.origin;
  std::string description =
      fmt::format("{}\n{}\n{}\n{}", name_of(origin.tier), origin.assembly, origin.path, origin.domain);
  for (const SourceFrame& frame : naming.frames)
    description +=
        fmt::format("\n{}\n{}\n{}\n{} {}", frame.name, frame.system_name, frame.file, frame.start_line, frame.line);
  const auto [entry, is_new] = by_description_.try_emplace(std::move(description));
  if (is_new) entry->second = append({std::move(naming)});
  return entry->second;
}

JitModule::MethodId JitModule::add_unnamed(std::uint64_t process_address) {
  return append({{{SourceFrame()}}, {}, process_address});
}

void JitModule::rename(MethodId method, Naming naming) {
  if (method == nameless) return;
  methods_[method] = {std::move(naming)};
  renamed_.push_back(address_of(method, 0));
}

std::optional<Naming> JitModule::name_managed(std::uint64_t address) {
  const Method& method = methods_[address >> 32];
  Naming naming = method.naming;
  if (method.lines) method.lines(static_cast<std::uint32_t>(address), naming.frames[0]);
  if (naming.frames[0].name.empty()) naming.frames[0].name = anonymous_name;
  return naming;
}

}  // namespace sampler::symbols
