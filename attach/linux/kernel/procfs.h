#pragma once

#include <fcntl.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "attach/linux/kernel/unique_fd.h"

// Reading /proc. Whatever is read may vanish at any moment, so absence is a value here, never an error.
namespace sampler::attach {

// Called after each piece of a long read, so that a thread that stops meanwhile is let go soon.
using BetweenReads = std::function<void()>;

UniqueFd open_at(int folder, const std::string& path, int flags = O_RDONLY);

// A file of a thread, from its process's `task` folder. Allocates nothing. Negative if it cannot be opened.
int open_thread_file(int tasks, int thread, const char* file);

// Empty if it cannot be read.
std::string read_text(int folder, const std::string& path, const BetweenReads& between_reads = {});
inline std::string read_text(const std::string& path) { return read_text(AT_FDCWD, path); }

std::string read_link(int folder, const std::string& path);

// The entries of a folder whose names are numbers: processes or threads.
std::vector<int> list_ids(int folder, const std::string& path, const BetweenReads& between_reads = {});

// How many descriptors this program may have. The first call raises that as far as it may.
std::uint64_t descriptor_limit();

// It takes CAP_SYS_ADMIN.
bool may_read_kernel_stacks();

// Reads with process_vm_readv. Returns how many bytes, from the start, could be read.
std::size_t read_thread_memory(int thread, std::uint64_t address, std::span<std::uint8_t> into);

// Empty before Linux 5.3.
UniqueFd open_pidfd(int process);

// If memory runs out, as it may in the target's container, the kernel is to end this process first.
void prefer_own_death();

inline std::string proc_path(int id, const std::string& file) { return "/proc/" + std::to_string(id) + "/" + file; }

}  // namespace sampler::attach
