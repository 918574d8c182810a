#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "cli/targets.h"

// Each returns the exit status, or throws the error of the part that failed.
namespace sampler::cli {

int attach_command(const TargetWords& words, const RecordOptions& options);
int run_command(const std::vector<std::string>& command, const RecordOptions& options);
int top_command(const TargetWords& words, const RecordOptions& options);
int dump_command(const TargetWords& words, const DumpOptions& options);
int symbolize_command(const std::string& path, const NamingOptions& naming, const OutputOptions& files);
// `target` may be empty.
int doctor_command(const std::string& target, const NamingOptions& naming);

int report_command(const ReadOptions& reading, const ReportCommandOptions& options);
int convert_command(const ReadOptions& reading, const OutputOptions& files);
int diff_command(const ReadOptions& reading, const DiffOptions& options);
int compare_command(const ReadOptions& reading, const CompareOptions& options);
int check_command(const ReadOptions& reading, const CheckOptions& options);

}  // namespace sampler::cli
