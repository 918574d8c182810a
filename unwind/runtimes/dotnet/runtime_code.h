#pragma once

#include <unordered_map>

#include "unwind/frame.h"

namespace sampler::unwind::dotnet {

// What the functions of the runtime's library do. It ships without symbols, so a few of them are known by the texts
// that they log, by the tables through which managed code calls them, or by their instructions. The rest are
// their callees.
class RuntimeCode {
 public:
  explicit RuntimeCode(symbols::Module& library) : library_(library) {}

  Activity activity_at(std::uint64_t address);

  // Of a function that managed code has called: it finds or compiles the real callee, and then passes the call on.
  bool prepares_call(std::uint64_t address);

  // For a fault in managed code, the runtime forges a frame whose return address is the instruction that faulted.
  bool handles_fault(std::uint64_t address) const;

 private:
  struct Place {
    Activity activity = Activity::none;
    bool prepares_call = false;
  };

  const Place& place_at(std::uint64_t address);
  attach::Bytes code_of(const symbols::AddressRange& function) const;
  void note(std::uint64_t address, Activity activity);
  void note_with_tail_calls(std::uint64_t address, Activity activity, int depth = 3);
  void find_by_texts();
  void find_callers(const std::unordered_map<std::uint64_t, Activity>& callees);
  void find_by_tables();
  void find_allocators();

  symbols::Module& library_;
  bool is_searched_ = false;
  std::unordered_map<std::uint64_t, Activity> functions_;  // by their starts
  std::unordered_map<std::uint64_t, Place> places_;
};

}  // namespace sampler::unwind::dotnet
