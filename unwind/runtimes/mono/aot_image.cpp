#include "unwind/runtimes/mono/aot_image.h"

#include "symbols/byte_reader.h"
#include "symbols/clr/managed_names.h"

namespace sampler::unwind::mono {
namespace {

// "Queue`1<T_REF>/Enumerator" becomes "Queue`1+Enumerator", as in the runtime's tables.
std::string without_arguments(std::string_view type) {
  std::string plain;
  int depth = 0;
  for (std::size_t at = 0; at < type.size(); ++at) {
    // A name that the compiler made up starts with a bracket of its own.
    if (type[at] == '<' && (depth > 0 || (at > 0 && type[at - 1] != '/' && type[at - 1] != '<'))) ++depth;
    if (depth == 0) plain += type[at] == '/' ? '+' : type[at];
    if (type[at] == '>' && depth > 0) --depth;
  }
  return plain;
}

// "Sort<T_REF>" becomes "Sort", and "<Main>b__0" stays.
std::string_view without_method_arguments(std::string_view method) {
  if (!method.ends_with('>')) return method;
  int depth = 0;
  for (std::size_t at = method.size(); at-- > 1;) {
    depth += method[at] == '>' ? 1 : method[at] == '<' ? -1 : 0;
    if (depth == 0) return method.substr(0, at);
  }
  return method;
}

}  // namespace

bool AotImage::is_one(symbols::Module& module) {
  const std::string_view name = module.file_name();
  return (name.ends_with(".dll.so") || name.ends_with(".exe.so")) && module.exported("mono_aot_file_info");
}

// Symbols have an underscore for every mark. Mono's DWARF puts each method's "Type:Name" right before its symbol,
// after the number of the abbreviation for methods.
AotImage::AotImage(symbols::Module& module) : module_(module) {
  constexpr char starts_method = 2;
  const attach::Bytes bytes = module.section(".debug_info");
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (std::size_t at = 0; (at = all.find(starts_method, at)) != std::string_view::npos;) {
    ++at;
    const std::string_view name =
        symbols::text_at(symbols::slice(bytes, at, std::min<std::size_t>(all.size() - at, 2048)), 0);
    const auto is_control = [](unsigned char letter) { return letter < ' '; };
    if (name.find(':') == std::string_view::npos || std::ranges::any_of(name, is_control)) continue;
    at += name.size() + 1;
    names_[symbols::text_at(bytes, at)] = name;
  }
}

std::optional<symbols::Symbol> AotImage::method_at(std::uint64_t address) const {
  const auto symbol = module_.symbol(address);
  const bool is_stub = symbol && (symbol->name.starts_with("plt") || symbol->name.starts_with("mono_aot_") ||
                                  symbol->name.starts_with("ut_") || symbol->name.starts_with("jit_code_"));
  return is_stub ? std::nullopt : symbol;
}

symbols::Naming AotImage::name(const symbols::Symbol& method) const {
  symbols::Naming naming = {
      {{std::string(method.name), std::string(method.name)}}, true, {symbols::CodeKind::managed}};
  if (const auto found = names_.find(method.name); found != names_.end()) {
    const std::size_t colon = found->second.find(':');
    const std::string type = without_arguments(found->second.substr(0, colon));
    symbols::name_method(symbols::type_of_keyword(type), without_method_arguments(found->second.substr(colon + 1)),
                         naming.frames[0], naming.origin);
  }
  const std::string_view file = module_.file_name();
  naming.origin.tier = symbols::Tier::precompiled;
  naming.origin.assembly = file.substr(0, file.size() - std::string_view(".dll.so").size());
  naming.origin.path = module_.path();
  return naming;
}

}  // namespace sampler::unwind::mono
