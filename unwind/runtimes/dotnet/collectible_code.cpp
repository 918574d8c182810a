#include "unwind/runtimes/dotnet/collectible_code.h"

#include "unwind/runtimes/dotnet/code_block.h"
#include "unwind/runtimes/dotnet/runtime_objects.h"

namespace sampler::unwind::dotnet {

// Such code has heaps of its own, and each begins a reservation. Mappings that touch are listed as one.
bool has_collectible_code(const attach::Process& process) {
  constexpr std::uint64_t reservation = 64U << 10;
  const RuntimeObjects objects(process, 0);
  for (const attach::Region& region : process.read_map()) {
    if (!region.executable || (region.inode != 0 && !region.path.starts_with("/memfd:doublemapper"))) continue;
    for (std::uint64_t heap = region.start; heap < region.end; heap = (heap / reservation + 1) * reservation) {
      for (const std::uint64_t method : CodeBlock::first_methods(process, heap)) {
        if (objects.is_collectible(method)) return true;
      }
    }
  }
  return false;
}

}  // namespace sampler::unwind::dotnet
