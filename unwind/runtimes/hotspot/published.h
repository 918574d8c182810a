#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "attach/target/process.h"

namespace sampler::unwind::hotspot {

// What the VM publishes for its own debugger: "Type::field" gives an offset, or the address of a static field, and
// "Type" gives a size.
using Published = std::map<std::string, std::uint64_t, std::less<>>;

// `variables` has the addresses of the exported `gHotSpotVM...`, by the rest of their names.
Published read_published(const attach::Process& process,
                         const std::map<std::string_view, std::uint64_t, std::less<>>& variables);

// Looks names up, and remembers the first that is not there.
class Finder {
 public:
  Finder(const Published& published, std::string& missing) : published_(published), missing_(missing) {}

  // A field may have had another name or place in another version.
  std::uint64_t operator()(std::string_view name, std::string_view other = {}, std::string_view third = {}) const {
    for (const std::string_view each : {name, other, third}) {
      if (const auto found = published_.find(each); found != published_.end()) return found->second;
    }
    if (missing_.empty()) missing_ = name;
    return 0;
  }

  // 0 if this version does not have it.
  std::uint64_t if_any(std::string_view name) const {
    const auto found = published_.find(name);
    return found != published_.end() ? found->second : 0;
  }

 private:
  const Published& published_;
  std::string& missing_;
};

// The -XX flags whose first byte is 1, as that of a switch is when it is on.
using Flags = std::set<std::string, std::less<>>;
Flags read_flags(const attach::Process& process, const Finder& find);

}  // namespace sampler::unwind::hotspot
