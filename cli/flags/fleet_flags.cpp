#include "cli/export/user_labels.h"
#include "cli/flags/flags.h"
#include "cli/units.h"
#include "cli/usage_error.h"

namespace sampler::cli::flags {

void add_fleet_options(CLI::App& command, OutputOptions& output) {
  add_each(command, "--label", "KEY=VALUE", "Store this on every sample",
           [&](Text text) { parse_label(text, output.labels); });
  CLI::Option* on_file = add_value(
      command, "--on-file", "CMD", "Run this shell command on each file written, which is \"$1\"", [&](Text text) {
        if (text.empty()) throw UsageError("--on-file has no command", R"(write it like --on-file 'upload "$1"')");
        output.on_file = text;
      });
  add_value(command, "--on-file-timeout", "TIME", "Kill that command after this long; default 30s", [&](Text text) {
    output.on_file_timeout = parse_duration("--on-file-timeout", text, false);
  })->needs(on_file);
}

}  // namespace sampler::cli::flags
