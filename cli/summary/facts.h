#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The parts that all lines of the summary are made of.
namespace sampler::cli {

std::string percent(double part, double whole = 1);
std::string percent(std::uint64_t part, std::uint64_t whole);

// An empty title continues the line above.
void print_fact(std::string_view title, const std::string& text);

// A row of a table, cut to the terminal's width.
void print_row(const std::string& line);

}  // namespace sampler::cli
