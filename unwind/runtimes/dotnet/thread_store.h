#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/target/process.h"
#include "symbols/address_space.h"

namespace sampler::unwind::dotnet {

// Where the runtime describes itself to debuggers. It does so even if diagnostics are off.
struct Published {
  static Published in(const symbols::MappedCode& library, unsigned major_version);

  symbols::AddressRange dac_table;  // the addresses of its variables, in an order that differs between versions
  std::uint64_t contract = 0;       // offsets by name, since .NET 9
  std::uint64_t dac_base = 0;       // up to .NET 7 the table has distances of 32 bits from here
};

struct ManagedThread {
  std::uint64_t address = 0;  // of the native Thread
  attach::ThreadId id = 0;
  std::uint32_t managed_id = 0;
  std::uint64_t object_handle = 0;
};

// The runtime's list of the threads that can run managed code.
class ThreadStore {
 public:
  // These values are those of .NET 8, which has no contract.
  struct Layout {
    std::uint64_t first_link = 160;  // in the store; the rest are in a Thread
    std::uint64_t link = 232;
    std::uint64_t managed_id = 32;
    std::uint64_t id = 424;
    std::uint64_t object_handle = 432;
    std::optional<std::uint64_t> local_data;
    bool has_known_locks = true;
    bool locks_have_thread_ids = true;
  };

  ThreadStore(const attach::Process& process, const Published& published, const Layout& layout,
              std::uint64_t store);

  // None while the runtime is starting, and if the list is not as expected.
  static std::optional<ThreadStore> open(const attach::Process& process, const Published& published);

  // Those that have started and not ended. Some may be missed while the list changes.
  std::vector<ManagedThread> list() const;
  // Empty if it has none.
  std::string name_of(const ManagedThread& thread) const;

  const Layout& layout() const { return layout_; }
  // The present values of the variables in the DAC table.
  std::vector<std::uint64_t> globals() const;

 private:
  bool read_contract(std::uint64_t descriptor);
  bool find_store();

  const attach::Process* process_;
  std::vector<std::uint64_t> variables_;
  Layout layout_;
  std::uint64_t store_;
};

}  // namespace sampler::unwind::dotnet
