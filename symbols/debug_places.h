#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "attach/target/process.h"

namespace sampler::symbols {

// Where to look beside the system's folders. These paths are ours, not the target's.
struct DebugPlaces {
  std::vector<std::string> folders;
  std::map<std::string, std::string> by_build_id;
};

// Where a module is, and so where its debug files may be.
struct ModuleLocation {
  std::string path;
  std::shared_ptr<const attach::Process> process;  // in whose root that path is; null if in ours
  std::shared_ptr<const DebugPlaces> places = std::make_shared<DebugPlaces>();
};

// It becomes a part of paths and arguments, and may come from a file that anyone wrote.
inline bool is_build_id(std::string_view text) {
  return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

inline std::string from_another_build(const std::string& path) {
  return path + " is from another build, and was not used";
}

}  // namespace sampler::symbols
