#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attach/target/process.h"

namespace sampler::attach {

struct Finding {
  enum class Grade : std::uint8_t { fine, limited, blocked };

  Grade grade = Grade::fine;
  std::string topic;
  std::string text;
  std::string remedy;  // empty if it is fine
};

// What this machine lets this program do.
std::vector<Finding> diagnose_machine();

struct ProcessDiagnosis {
  std::vector<Finding> findings;
  std::shared_ptr<Process> process;  // null if its memory and files may not be read
  MemoryMap code;
};

// A finding that blocks has the words with which `open_process` would refuse. Throws Error if there is no such
// process.
ProcessDiagnosis diagnose_process(const std::string& id_or_name);

}  // namespace sampler::attach
