#pragma once

#include <string>
#include <vector>

#include "cli/top/thread_totals.h"

// The tables of `top`.
namespace sampler::cli {

struct TopTable {
  struct Row {
    std::string text;
    std::string key;  // by which it is selected; empty in a table of functions
  };

  std::string titles;
  std::vector<Row> rows;
};

// Names are shortened to fit `width`.
TopTable table_of_functions(const ThreadTotals::Thread& thread, bool by_total, std::size_t width);
TopTable table_of_threads(const ThreadTotals::Threads& threads, std::size_t width);
TopTable table_of_processes(const ThreadTotals& totals, std::size_t width);

// "-" for no time at all.
std::string share_text(double part, double whole);

}  // namespace sampler::cli
