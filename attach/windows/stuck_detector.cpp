#include "attach/stuck_detector.h"

// Windows does not show what a thread waits for, so none counts as stuck.
namespace sampler::attach {

void StuckDetector::watch_this_thread() {}

std::chrono::milliseconds StuckDetector::stuck_for() { return {}; }

void StuckDetector::abandon() const {}

}  // namespace sampler::attach
