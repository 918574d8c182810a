#pragma once

namespace sampler::attach {

// Whether a signal can do no more to this system call than make it start again or return EINTR. docs/safety.md has
// the exceptions that leave no trace, which are in `close` and `getdents`.
bool is_whole_or_nothing(long number);

}  // namespace sampler::attach
