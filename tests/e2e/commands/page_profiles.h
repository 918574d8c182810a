#pragma once

#include "output/profile/profile.h"

// Profiles with known answers, for the tests of the flame graph's page.
namespace sampler::test {

// Of wall time, with no timeline: threads that wait on different lines, a renamed thread, functions that share a
// name, and long names.
output::Profile awkward_profile();

// 10 s of a server with three threads. At 4 s, `worker` spends 300 ms in refresh_cache, and at 7 s a collector runs
// for 200 ms.
output::Profile timed_profile();

// 4 s of a thread that has no core in the third second, but for a tenth of the time.
output::Profile starved_profile();

// A million samples of 300 threads, over 5 minutes.
output::Profile million_profile();

}  // namespace sampler::test
