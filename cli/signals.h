#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "attach/target/process.h"

namespace sampler::cli {

// From here on Ctrl-C, TERM and HUP set `stop_requested` and do not end the program. HUP stays ignored under
// `nohup`. So does Ctrl-C, if `keep_ignored` is set, so that a command which is started next inherits that.
void catch_stop_signals(bool keep_ignored = false);

std::atomic<bool>& stop_requested();

// The same for SIGUSR1, which asks for a profile now.
void catch_save_signal(bool keep_ignored = false);
std::atomic<bool>& save_requested();

// Passes those signals on to `command`, unless the terminal sent them, and so to the command as well. 0 ends that.
void forward_stop_signals(attach::ProcessId command);

// A closed pipe or a limit on file size makes a write fail, and does not end the program.
void survive_failed_writes();

// A closed pipe ends the program without a word, as it does any filter.
void end_with_reader();

// For any thread that works beside an engine: it takes no signal, and no core from the target on waking.
std::thread start_background_thread(std::function<void()> work);

}  // namespace sampler::cli
