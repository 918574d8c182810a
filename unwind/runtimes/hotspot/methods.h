#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "symbols/byte_reader.h"
#include "symbols/source_frame.h"
#include "unwind/runtimes/hotspot/unloading.h"

namespace sampler::unwind::hotspot {

// As Java spells it, from the VM's "java/lang/Thread".
std::string class_name_of(std::string name);

// The text of one of the VM's symbols. Empty if none is there.
std::string symbol_at(const attach::Process& process, const Layout& layout, std::uint64_t address);

// A number as the VM packs it in line tables and scopes.
std::uint32_t read_packed(symbols::ByteReader& reader, const Layout& layout);

struct Method {
  symbols::SourceFrame source;  // with no line
  std::uint64_t bytecodes = 0;
  std::uint32_t bytecode_count = 0;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> lines;  // each from a bytecode on, in no order
  attach::Time since;                                          // before this, another may have had its address

  // With the line, if `bytecode` is one of its own.
  symbols::SourceFrame at(std::int64_t bytecode) const;
};

// The VM's methods by their addresses, which are used again when a class is unloaded.
class Methods {
 public:
  Methods(const attach::Process& process, const Layout& layout, Unloading& unloading)
      : process_(process), layout_(layout), unloading_(unloading) {}

  // From now on each is checked once more.
  void start_round() { ++round_; }

  // Null if no method is there. A new one at the same address is a new object.
  std::shared_ptr<const Method> find(std::uint64_t address);

 private:
  // Each pointer on the way to its name, its class's name and its class's loader. A successor may have the same, so
  // there are also the random hashes of those two names, and the number that the flight recorder has for the
  // loader.
  static constexpr std::size_t pointer_count = 6;
  using Fingerprint = std::array<std::uint64_t, pointer_count + 3>;
  struct Known {
    std::shared_ptr<const Method> method;
    Fingerprint places{};
    Fingerprint values{};
    std::uint64_t round = 0;
  };

  Fingerprint read_fingerprint(const Fingerprint& places) const;
  Known read(std::uint64_t address) const;
  std::string read_symbol(std::uint64_t address) const { return symbol_at(process_, layout_, address); }
  void read_lines(std::uint64_t constant_part, attach::Bytes header, Method& method) const;

  const attach::Process& process_;
  const Layout& layout_;
  Unloading& unloading_;
  std::unordered_map<std::uint64_t, Known> known_;
  std::uint64_t round_ = 1;
};

}  // namespace sampler::unwind::hotspot
