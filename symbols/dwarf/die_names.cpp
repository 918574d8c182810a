#include "symbols/dwarf/die_names.h"

#include <algorithm>
#include "symbols/demangle.h"

namespace sampler::symbols {
namespace {

constexpr int most_links = 8;

// The entry that `die` is a copy or the definition of, or that it calls.
Die origin_of(const Die& die) {
  Die origin = die.referred(die.tag() == DW_TAG_call_site ? DW_AT_call_origin : DW_AT_abstract_origin);
  return origin ? std::move(origin) : die.referred(DW_AT_specification);
}

Die declaration_of(Die die) {
  for (int links = 0; links < most_links; ++links) {
    Die origin = origin_of(die);
    if (!origin) break;
    die = std::move(origin);
  }
  return die;
}

bool is_in_language_with_scopes(const Die& unit) {
  constexpr std::uint64_t cxx_17 = 0x2a;
  constexpr std::uint64_t cxx_20 = 0x2b;
  const std::uint64_t language = unit.number(DW_AT_language).value_or(0);
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 || language == cxx_17 ||
         language == cxx_20 || language == DW_LANG_Rust;
}

}  // namespace

DieNames::DieNames(const Die& root) : session_(root.session()), has_scopes_(is_in_language_with_scopes(root)) {}

const SourceFrame& DieNames::function(std::uint64_t offset) {
  const auto [entry, is_new] = functions_.try_emplace(offset);
  if (is_new) entry->second = describe(Die::at(session_, offset));
  return entry->second;
}

SourceFrame DieNames::describe(Die die) {
  SourceFrame function;
  Die declaration;
  for (int links = 0; die && links < most_links; ++links) {
    if (function.system_name.empty()) function.system_name = die.text(DW_AT_linkage_name);
    if (function.system_name.empty()) function.system_name = die.text(DW_AT_MIPS_linkage_name);
    if (function.name.empty()) function.name = die.text(DW_AT_name);
    if (function.start_line == 0)
      function.start_line = static_cast<std::uint32_t>(die.number(DW_AT_decl_line).value_or(0));
    declaration = std::exchange(die, origin_of(die));
  }
  if (function.system_name.starts_with("_Z") || function.system_name.starts_with("_R")) {
    function.name = display_name(function.system_name);
  } else if (!function.name.empty()) {
    if (function.system_name.empty()) function.system_name = function.name;
    // GCC gives no linkage name to what other files cannot call.
    // A unit that link-time optimisation made has the language of only one of its sources.
    if (has_scopes_ || is_in_language_with_scopes(declaration.unit()))
      function.name.insert(0, scope_of(declaration, 0));
  }
  return function;
}

// Entries have no link to their parent, so this descends from the root to the entry's offset.
std::string DieNames::scope_of(const Die& die, int depth) {
  const std::uint64_t target = die.offset();
  std::string scope;
  for (Die parent = die.unit(); parent;) {
    const std::vector<std::uint64_t>& children = children_of(parent);
    const auto above = std::ranges::upper_bound(children, target);
    if (above == children.begin() || *std::prev(above) == target) break;
    parent = Die::at(die.session(), *std::prev(above));
    if (parent) scope = name_of_scope(parent, std::move(scope), depth);
  }
  return scope;
}

std::string DieNames::name_of_scope(const Die& scope, std::string outer, int depth) {
  const unsigned tag = scope.tag();
  if (tag == DW_TAG_lexical_block) return outer;
  const Die declaration = declaration_of(Die::at(scope.session(), scope.offset()));
  if (!declaration) return outer;
  if (declaration.offset() != scope.offset() && depth < most_links) outer = scope_of(declaration, depth + 1);
  const std::string_view name = declaration.text(DW_AT_name);
  const std::string_view stand_in = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
  return outer.append(name.empty() ? stand_in : name).append("::");
}

const std::vector<std::uint64_t>& DieNames::children_of(const Die& parent) {
  const auto [entry, is_new] = children_.try_emplace({&parent.session(), parent.offset()});
  if (is_new) {
    for (Die child = parent.first_child(); child; child = child.next_sibling())
      entry->second.push_back(child.offset());
  }
  return entry->second;
}

}  // namespace sampler::symbols
