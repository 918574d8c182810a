#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Names of functions as people are shown them. A long one loses its template arguments and parameters, then its
// packages, and then its class. The function's own name always stays, so the result may still be too long.
namespace sampler::output {

// Even where there is room, a longer name is hard to take in.
constexpr std::size_t usual_name_width = 80;

std::string fit_name(std::string_view name, std::size_t width = usual_name_width);

struct NameToFit {
  std::string_view name;
  std::size_t width = usual_name_width;
};

// Names that differ stay different: each then gets a word that the others lack, as in "vector<…>::at (…Order…)".
std::vector<std::string> fit_names(std::span<const NameToFit> names);

}  // namespace sampler::output
