#pragma once

#include <map>

#include "attach/target/process.h"
#include "symbols/clr/assembly.h"
#include "symbols/clr/bundle.h"
#include "symbols/source_frame.h"

namespace sampler::unwind::dotnet {

// Names from the runtime's own structures, for when no event gives them. Their layouts are not published, so each
// reading must agree with something that is known otherwise.
class RuntimeObjects {
 public:
  RuntimeObjects(const attach::Process& process, unsigned major_version)
      : process_(process), major_version_(major_version) {}

  struct Method {
    symbols::Naming naming;  // without tier, lines or type arguments
    bool is_collectible = false;
    std::shared_ptr<const symbols::Assembly> assembly;  // null for a dynamic method
    std::uint32_t row = 0;
  };
  // `id` is the address of its MethodDesc.
  std::optional<Method> read_method(std::uint64_t id);
  bool is_collectible(std::uint64_t method_id) const;

  // Of a MethodTable, without type arguments. Empty for an array, and if it cannot be found.
  std::string type_name(std::uint64_t method_table);

 private:
  struct File {
    std::string path;
    std::shared_ptr<const symbols::Assembly> assembly;
    std::uint64_t name_field = 0;  // the module's pointer to its name, while it is still this module
    std::uint64_t name = 0;
  };

  struct Definition {
    std::uint64_t module = 0;
    std::uint32_t row = 0;
    bool is_collectible = false;
  };

  Definition definition_of(std::uint64_t method_table) const;
  Method dynamic_method(std::uint64_t id) const;
  std::shared_ptr<const symbols::PeFile> open_bundled(const std::string& name, std::string& path);
  const File& file_of(std::uint64_t module);
  bool is_still_mapped(const File& file, std::string_view text) const;
  File find_file(std::uint64_t module);

  const attach::Process& process_;
  unsigned major_version_;
  std::optional<symbols::Bundle> bundle_;
  std::map<std::uint64_t, File> files_;
  attach::MemoryMap map_;
  attach::Time next_map_;
};

}  // namespace sampler::unwind::dotnet
