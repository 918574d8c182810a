#pragma once

#include <string>

#include "output/gate/comparison.h"

namespace sampler::output {

struct Culprit {
  std::string name;
  Change change;      // with its callees
  std::string under;  // if it has several callers, the one under which it grew most
  Home home;
  bool is_own = true;
  std::string call;            // the library's function that has most of the growth, if one has
  bool is_call_direct = true;  // else several of its callees make it
  std::string_view file;       // where the new side makes that call
  std::uint32_t line = 0;      // 0 if that is not known
};

// Works out the details.
Culprit describe_culprit(const Comparison& comparison, Index name, const Change& change);

}  // namespace sampler::output
