#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "output/formats/firefox_table.h"
#include "output/profile/interner.h"
#include "output/query/namesakes.h"

namespace sampler::output::firefox {

struct Category {
  std::string_view name;
  std::string_view colour;
};

// One for each `CodeKind`, and then those of markers. Readers take the grey one as the default, and may drop the
// samples of one that is named "Idle".
constexpr std::array<Category, 9> categories = {{{"Program", "yellow"},
                                                 {"Library", "orange"},
                                                 {"Managed", "green"},
                                                 {"Runtime", "purple"},
                                                 {"Kernel", "brown"},
                                                 {"Wait", "blue"},
                                                 {"Other", "grey"},
                                                 {"Spike", "red"},
                                                 {"Collector", "magenta"}}};
constexpr Index other_category = 6;
constexpr Index spike_category = 7;
constexpr Index collector_category = 8;

// The tables that all threads share: of stacks, and of what they are made of.
class SharedTables {
 public:
  explicit SharedTables(const Profile& profile);

  // The row of one of the profile's stacks.
  Index row_of(Index stack) const { return stack_rows_[stack]; }
  Index add_string(std::string_view text) { return strings_.add(text); }

  // "libs" and "shared".
  std::string members() const;

 private:
  struct FunctionRow {
    const Function* source = nullptr;  // the entry that has its file
    std::optional<Index> module;
    Index name = 0;
  };

  Index add_module(std::string_view path, std::string_view build_id = {});
  std::optional<Index> add_module(const Location& location, const Function& function);
  void add_functions();
  Index add_source(std::string_view file);
  Index add_symbol(Index function);
  std::vector<Index> add_frames(const Location& location);
  void add_stacks();

  const Profile& profile_;
  Namesakes namesakes_;  // its functions are those of the table, so that shares are those of `report`
  Interner<std::string> strings_;
  std::vector<std::string> libraries_;
  std::vector<Index> stack_rows_;
  std::map<std::pair<std::string_view, std::string_view>, Index> module_rows_;
  std::map<std::string_view, Index> source_rows_;
  std::vector<FunctionRow> function_rows_;
  std::map<Index, Index> symbol_rows_;
  std::map<std::tuple<Index, Index, Index, Index, std::optional<Index>>, Index> frame_rows_;

  ColumnTable<4> modules_{"lib", "name", "host", "type"};
  ColumnTable<2> sources_{"filename", "uuid"};
  ColumnTable<4> symbols_{"libIndex", "name", "address", "functionSize"};
  ColumnTable<7> functions_{"name", "resource", "source", "lineNumber", "columnNumber", "isJS", "relevantForJS"};
  ColumnTable<9> frames_{"func",        "line",    "category", "inlineDepth",  "nativeSymbol",
                         "subcategory", "address", "column",   "innerWindowID"};
  ColumnTable<2> stacks_{"prefix", "frame"};
};

}  // namespace sampler::output::firefox
