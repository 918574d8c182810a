#pragma once

#include <optional>
#include <string>

#include "symbols/address_space.h"

namespace sampler::unwind::ruby {

// Where one version of CRuby keeps what is read, as offsets in its structures. The rest is the same in all.
struct Layout {
  unsigned version = 0;  // 3.1.2 is 30102
  std::uint64_t frame_size = 0;
  std::uint64_t line_table = 0;  // in the body of an instruction sequence
  struct {
    std::uint64_t context = 0;  // which, from 3.2, follows a pointer to its native thread
    std::uint64_t pthread = 0;  // from 3.2, in that native thread
    std::uint64_t status = 0;
    std::uint64_t blocking_region = 0;
    std::uint64_t wanted_mutex = 0;  // which the list of those that it holds follows
    std::uint64_t joiners = 0;
    std::uint64_t name = 0;
  } thread;
  std::uint64_t lock_owner = 0;  // counted from a ractor's list of threads
  struct {
    std::uint64_t is_singleton = 0;  // a flag
    std::uint64_t path = 0;          // until 3.2 these two are the ids of instance variables
    std::uint64_t attached = 0;
  } klass;

  // The rest is found in the process.
  std::uint64_t vm = 0;
  std::uint64_t symbols = 0;        // the address of the variable that has the array of their names
  std::uint64_t is_collecting = 0;  // the address of the byte with that flag, if it is found
  std::uint64_t threads_in_ractor = 0;
  std::uint64_t link_in_ractor = 0;
  std::uint64_t id_in_pthread = 0;
  symbols::AddressRange main_loop;  // `rb_vm_exec`, in its module
};

// In the VM.
constexpr std::uint64_t ractors_in_vm = 8;
constexpr std::uint64_t main_ractor_in_vm = 32;
constexpr std::uint64_t main_thread_in_vm = 40;
// In a thread.
constexpr std::uint64_t ractor_in_thread = 24;
constexpr std::uint64_t vm_in_thread = 32;

// "3.1.2"
std::string version_of(symbols::Module& library);

// Only the offsets. None unless it is a version that is known.
std::optional<Layout> layout_of(std::string_view version);

// Adds the rest. False unless the VM has started, and is laid out as expected.
bool find_vm(const attach::Process& process, const symbols::MappedCode& library, Layout& layout);

}  // namespace sampler::unwind::ruby
