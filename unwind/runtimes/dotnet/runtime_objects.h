#pragma once

#include <map>

#include "attach/target/process.h"
#include "symbols/clr/assembly.h"
#include "symbols/source_frame.h"

namespace sampler::unwind::dotnet {

// Names from the runtime's own structures, for when no event gives them. Their layouts are not published, so each
// reading must agree with something that is known otherwise.
class RuntimeObjects {
 public:
  explicit RuntimeObjects(const attach::Process& process) : process_(process) {}

  struct Method {
    symbols::Naming naming;  // without tier, lines or type arguments
    bool is_collectible = false;
  };
  // `id` is the address of its MethodDesc.
  std::optional<Method> read_method(std::uint64_t id);
  bool is_collectible(std::uint64_t method_id) const;

  // Of a MethodTable, without type arguments. Empty for an array, and if it cannot be found.
  std::string type_name(std::uint64_t method_table, unsigned row_shift);

 private:
  struct File {
    std::string path;
    std::shared_ptr<const symbols::Assembly> assembly;
    std::uint64_t name_field = 0;  // the module's pointer to its name, while it is still this module
    std::uint64_t name = 0;
  };

  const File& file_of(std::uint64_t module);
  bool is_still_mapped(const File& file, std::string_view text) const;
  File find_file(std::uint64_t module);

  const attach::Process& process_;
  std::map<std::uint64_t, File> files_;
  attach::MemoryMap map_;
  attach::Time next_map_;
};

}  // namespace sampler::unwind::dotnet
