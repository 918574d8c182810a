#include <fmt/format.h>

#include "cli/manual/manual.h"

namespace sampler::cli::manual {
namespace {

std::string escaped(std::string_view text) {
  std::string safe = "\\&";
  for (const char letter : text) {
    safe += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : letter == '\n' ? "\n\\&" : std::string(1, letter);
  }
  return safe;
}

std::string entry_of(const Option& option) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escaped(fmt::to_string(fmt::join(option.names, ", "))),
                     escaped(option.value_name), escaped(option.help));
}

}  // namespace

std::string man_page(const Program& program) {
  std::string page = fmt::format(
      ".TH SAMPLER 1 \"\" sampler\n.ad l\n.SH NAME\nsampler \\- profile a running process\n"
      ".SH SYNOPSIS\n\\fBsampler\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]... [\\fIARGUMENT\\fR]...\n"
      ".SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      escaped(program.help));
  for (const Command& command : program.commands) {
    page +=
        fmt::format(".SS sampler {} {}\n{}.\n", command.name, command.arguments.value_name, escaped(command.help));
    if (!command.arguments.value_name.empty()) page += entry_of(command.arguments);
    for (const Option& option : command.options) page += entry_of(option);
  }
  return page +
         fmt::format(
             ".SH EXIT STATUS\n0 if the job was done, 1 if a gate or budget failed, 2 for wrong usage, 3 if the "
             "job "
             "could not be done, and 4 if a gate cannot judge. \\fBrun\\fR gives the status of its command, or 125 "
             "to 127.\n.SH EXAMPLES\n.nf\n{}\n.fi\n.SH SEE ALSO\nThe manual in \\fIshare/doc/sampler\\fR.\n",
             escaped(program.examples));
}

}  // namespace sampler::cli::manual
