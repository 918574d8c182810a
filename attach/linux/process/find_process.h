#pragma once

#include <memory>
#include <string>

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// Throws Error unless /proc is mounted.
void check_proc();

// Or is that process.
bool descends_from(ProcessId id, ProcessId ancestor);

// As `open_process`, but with no check that it can be sampled.
std::shared_ptr<LinuxProcess> find_process(const std::string& id_or_name, bool with_children);

}  // namespace sampler::attach
