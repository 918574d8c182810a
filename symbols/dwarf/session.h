#pragma once

#include <dwarf.h>
#include <libdwarf.h>

#include <memory>
#include <vector>

#include "symbols/dwarf/section.h"
#include "symbols/frame_rule.h"

// The one place that knows how libdwarf 20210528 differs from the numbered releases that followed it.
namespace sampler::symbols {

// libdwarf's view of some sections in memory. Everything that it hands out must be freed before it is.
class DwarfSession {
 public:
  explicit DwarfSession(DwarfSections sections);
  DwarfSession(const DwarfSession&) = delete;
  DwarfSession& operator=(const DwarfSession&) = delete;
  ~DwarfSession();

  // Null if libdwarf refused the sections.
  Dwarf_Debug handle() const { return handle_; }

  attach::Bytes contents(std::string_view section) const;

  // For the file to which `dwz` moved some of this one's strings and entries.
  void tie_to_shared(DwarfSections sections);
  const DwarfSession* shared() const { return shared_.get(); }

  // Calls a libdwarf function whose last parameter is the error, and says whether it gave a result.
  template <typename Function, typename... Arguments>
  bool call(Function function, Arguments... arguments) const {
    Dwarf_Error error = nullptr;
    const int result = function(arguments..., &error);
    if (result == DW_DLV_ERROR && error != nullptr) dwarf_dealloc_error(handle_, error);
    return result == DW_DLV_OK;
  }

  void free_frame_lists(Dwarf_Cie* cies, Dwarf_Signed cie_count, Dwarf_Fde* fdes, Dwarf_Signed fde_count) const;

 private:
  struct Access;

  DwarfSections sections_;
  std::unique_ptr<Access> access_;
  std::unique_ptr<DwarfSession> shared_;
  Dwarf_Debug handle_ = nullptr;
};

std::int64_t offset_of(const Dwarf_Regtable_Entry3& entry);
attach::Bytes expression_of(const Dwarf_Regtable_Entry3& entry);

}  // namespace sampler::symbols
