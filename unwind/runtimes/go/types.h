#pragma once

#include <map>
#include <string>

#include "attach/target/process.h"
#include "symbols/address_range.h"

// The descriptors that Go keeps for reflection and the collector, which no stripping removes. A type is the address
// of one. Go 1.19 and later.
namespace sampler::unwind::go {

struct Field {
  std::uint64_t offset = 0;
  std::uint64_t type = 0;
};

// By their names. None unless `type` is a struct, or a pointer to one.
using Fields = std::map<std::string, Field, std::less<>>;
Fields fields_of(const attach::Process& process, std::uint64_t type);

// "[]net.IP". Empty unless it is among `types`, those of one module.
std::string name_of_type(const attach::Process& process, symbols::AddressRange types, std::uint64_t type);

}  // namespace sampler::unwind::go
