#pragma once

#include <functional>
#include <span>
#include <string>

#include "attach/target/process.h"
#include "attach/windows/process/win32.h"

// Windows does not resume a thread whose suspender dies. A crash of this program resumes it at once, and after any
// other end a keeper does: a second process, which only waits for that.
namespace sampler::attach {

// Call it before the first Suspension. False if there is no keeper.
bool start_keeper();

// If these are a keeper's arguments, this does its work and returns true.
bool serve_as_keeper(std::span<const std::string> arguments);

// The keeper resumes this thread too: the first of a command that waits for sampling to begin. 0 for none.
void note_unstarted_thread(DWORD id);

// Null for nothing.
void also_on_crash(std::function<void()> action);

// One thread may make these, one at a time.
class Suspension {
 public:
  Suspension(HANDLE thread, ThreadId id);
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension();

  explicit operator bool() const { return count_before_ != failed; }
  bool was_suspended_already() const { return count_before_ != failed && count_before_ > 0; }

 private:
  static constexpr DWORD failed = MAXDWORD;
  DWORD count_before_ = failed;
};

}  // namespace sampler::attach
