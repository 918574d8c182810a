#include "symbols/jit/jit_module.h"

#include <fmt/core.h>

namespace sampler::symbols {
namespace {

constexpr JitModule::MethodId nameless = 0;

}  // namespace

JitModule::JitModule() : Module({jit_code, "[jit]", {.holds_managed_code = true}}) { add_unnamed(0); }

JitModule::MethodId JitModule::append(Method method) {
  if (is_full()) return nameless;
  methods_.emplace(next_id_, std::move(method));
  return next_id_++;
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

Naming JitModule::name(std::uint64_t address) const {
  const Method& method = methods_.at(method_of(address));
  Naming naming = method.naming;
  if (method.lines) method.lines(static_cast<std::uint32_t>(address), naming.frames);
  if (naming.frames[0].name.empty()) naming.frames[0].name = anonymous_name;
  naming.generated_address = method.process_address + (address & UINT32_MAX);
  return naming;
}

void JitModule::forget_all_but(const MethodIds& kept) {
  const auto is_unused = [&](MethodId method) { return method != nameless && !kept.contains(method); };
  std::erase_if(methods_, [&](const auto& entry) { return is_unused(entry.first); });
  std::erase_if(by_description_, [&](const auto& entry) { return is_unused(entry.second); });
  std::erase_if(renamed_, [&](std::uint64_t address) { return is_unused(method_of(address)); });
}

}  // namespace sampler::symbols
