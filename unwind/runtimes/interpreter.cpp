#include "unwind/runtimes/interpreter.h"

namespace sampler::unwind {

std::uint64_t address_of(const symbols::MappedCode& code, std::string_view name) {
  const auto symbol = code.module->exported(name);
  return symbol ? code.bias + symbol->start : 0;
}

void Interpreter::stop() {
  has_stopped_ = true;
  slot_.clear();
}

void Interpreter::add_to(RuntimeReport& report) {
  const Description description = describe();
  report.names.insert(description.name);
  if (!slot_) {
    // One that was only starting has not had the time.
    if (failed_checks_ && *failed_checks_ < (context_.options.is_one_look ? 1 : 3)) return;
    report.problems.emplace(
        description.name + " is not a version or build that is known, so " + description.if_unknown,
        description.known);
    return;
  }
  report.shown.insert(description.shown);
  if (walks_without_stop_ > 100 + other_walks_ / 10) {
    report.problems.emplace((walks_without_stop_ > other_walks_ ? "most " : "some ") + description.without_stops,
                            "a stop comes too late for a thread that works only briefly, and none is made with "
                            "--engine perf or of a thread that is listed as `Not held`");
  }
  add_more_to(report);
}

}  // namespace sampler::unwind
