#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

// Each returns the exit status, or throws the error of the part that failed.
namespace sampler::cli {

int attach_command(const std::string& target, const RecordOptions& options);
int run_command(const std::vector<std::string>& command, const RecordOptions& options);
int dump_command(const std::string& target, const DumpOptions& options);
int symbolize_command(const std::string& path, const NamingOptions& naming, const OutputOptions& files);
// `target` may be empty.
int doctor_command(const std::string& target, const NamingOptions& naming);

}  // namespace sampler::cli
