#pragma once

#include "symbols/address_space.h"

namespace sampler::unwind {

// Where the record behind a `pthread_t` has the id of its thread. The C library keeps that right across a fork,
// which a runtime's own note of it may not be.
inline std::uint64_t id_in_pthread(const symbols::AddressSpace& space) {
  const bool is_musl = space.find_module([](const symbols::Module& module) {
    return module.file_name().starts_with("ld-musl");
  }) != nullptr;
#ifdef __aarch64__
  return is_musl ? 0x20 : 0xd0;
#else
  return is_musl ? 0x30 : 0x2d0;
#endif
}

}  // namespace sampler::unwind
