#pragma once

#include "unwind/runtimes/hotspot/heap.h"

namespace sampler::unwind::hotspot {

// A platform thread that can run Java.
struct JavaThread {
  std::uint64_t address = 0;  // of the VM's record
  attach::ThreadId id = 0;    // inside its container
  Object object;              // its `java.lang.Thread`; null while it is being attached
};

std::vector<JavaThread> list_java_threads(Heap& heap);

// Of a platform or a virtual thread.
std::string name_of(Heap& heap, const Object& thread);
inline std::uint64_t java_id_of(const Heap& heap, const Object& thread) {
  return heap.value<std::uint64_t>(thread, "tid");
}
inline bool is_virtual(const Object& thread) { return thread.is_a("java.lang.VirtualThread"); }

// Those of the bits of a platform thread's status that tell how it waits. They are JVM TI's.
struct ThreadStatus {
  static constexpr std::uint32_t ended = 0x2, timed = 0x20, sleeping = 0x40, in_object_wait = 0x100, parked = 0x200,
                                 blocked = 0x400;
};
std::uint32_t status_of(Heap& heap, const Object& thread);

}  // namespace sampler::unwind::hotspot
