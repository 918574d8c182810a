#pragma once

#include "cli/dump/dump.h"

// The parts of a dump's sentences. Each is printable.
namespace sampler::cli {

// "thread", "goroutine"
std::string_view noun_of(const Waiter& waiter);

// `4211 "worker"`
std::string id_and_name(const Waiter& waiter);

// `4211 "nginx: worker process"`
std::string id_and_title_of_process(const DumpedThread& thread);

// `thread 4211 "worker"`, with its process if the dump has several.
std::string title_of(const Waiter& waiter, const Dump& dump);

// The title of one, or "20 threads and 3 goroutines".
std::string subject_of(const Waiters& waiters, const Dump& dump);

// "mutex 0x7f10, held by thread 4211"; empty if nothing is known.
std::string object_of(const Waiter& waiter, bool with_address = true);

// The same of many: the first few, without their addresses unless all wait for the same thing.
std::string objects_of(const Waiters& waiters);

// "sleeping in futex, waiting for mutex 0x7f10; holds the GIL". All must have the same state and call.
std::string state_of(const Waiters& waiters);

// "Bank.pay (Bank.java:8) < Bank.main (Bank.java:20)": its innermost functions, and the program's own if it has
// any.
std::string place_of(const Waiter& waiter, const Dump& dump);

// "a, b, c and 17 more"
std::string first_few(std::vector<std::string> items, std::size_t count, std::string_view separator = ", ");

}  // namespace sampler::cli
