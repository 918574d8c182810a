#include "unwind/runtimes/interpreter.h"

namespace sampler::unwind {

void Interpreter::stop() {
  has_stopped_ = true;
  slot_.clear();
}

void Interpreter::add_to(RuntimeReport& report) {
  const Description description = describe();
  report.names.insert(description.name);
  if (!slot_) {
    report.problems.emplace(
        description.name + " is not a version or build that is known, so " + description.if_unknown,
        description.known);
    return;
  }
  report.shown.insert(description.shown);
  if (walks_without_stop_ > 100 + other_walks_ / 10) {
    report.problems.emplace(description.without_stops,
                            "a stop comes too late for a thread that works only briefly, and none is made with "
                            "--engine perf or of a thread that is listed as `Not held`");
  }
  add_more_to(report);
}

}  // namespace sampler::unwind
