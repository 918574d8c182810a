#include "symbols/demangle.h"

// Without this, libiberty declares a `basename` that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

namespace sampler::symbols {
namespace {

// The demanglers recurse, and a short hostile name can expand to gigabytes.
constexpr std::size_t longest_mangled = 16U << 10;
constexpr std::size_t longest_demangled = 64U << 10;

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// "parse.isra.0.cold" becomes "parse".
std::string_view without_clone_suffixes(std::string_view name) {
  constexpr std::array<std::string_view, 9> suffixes = {"cold", "isra",     "part",   "constprop", "llvm",
                                                        "abi0", "lto_priv", "__uniq", "localalias"};
  for (std::string_view rest = name;;) {
    const std::size_t dot = rest.rfind('.');
    if (dot == std::string_view::npos || dot == 0) return name;
    const std::string_view last = rest.substr(dot + 1);
    rest = rest.substr(0, dot);
    if (std::ranges::find(suffixes, last) != suffixes.end()) {
      name = rest;
    } else if (!is_number(last)) {
      return name;
    }
  }
}

void erase_abi_tags(std::string& name) {
  for (std::size_t start = 0; (start = name.find("[abi:", start)) != std::string::npos;) {
    name.erase(start, std::min(name.find(']', start), name.size() - 1) - start + 1);
  }
}

void append(const char* text, std::size_t size, void* destination) {
  auto& name = *static_cast<std::string*>(destination);
  if (name.append(text, size).size() > longest_demangled) throw std::length_error("name");
}

// The only way to stop a demangler is to throw through it. With a callback it holds nothing but its stack.
template <typename Demangler>
std::optional<std::string> demangle(Demangler demangler, const std::string& mangled, int options) try {
  std::string name;
  return demangler(mangled.c_str(), options, append, &name) != 0 ? std::optional(name) : std::nullopt;
} catch (const std::length_error&) {
  return std::nullopt;
}

}  // namespace

std::string display_name(std::string_view system_name) {
  constexpr std::string_view plt = "@plt";
  if (system_name.ends_with(plt)) {
    return display_name(system_name.substr(0, system_name.size() - plt.size())).append(plt);
  }
  std::string bare(without_clone_suffixes(system_name));
  if (bare.size() > longest_mangled || !(bare.starts_with("_Z") || bare.starts_with("_R"))) return bare;

  // Rust's older names are valid C++ names too, so Rust goes first.
  if (auto name = demangle(::rust_demangle_callback, bare, DMGL_NO_OPTS)) return std::move(*name);
  std::string name = demangle(::cplus_demangle_v3_callback, bare, DMGL_ANSI).value_or(bare);
  erase_abi_tags(name);
  return name;
}

}  // namespace sampler::symbols
