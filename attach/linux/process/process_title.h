#pragma once

#include <string>
#include <string_view>

namespace sampler::attach {

// What tells a process from others of its name, from its `cmdline` file: the title that it gave itself, or its
// interpreter and script. Other arguments are left out, since they can be secrets. Empty if the name says as much.
std::string process_title(std::string_view command_line, std::string_view name);

// What a process says in its title that it does at the moment, which `process_title` leaves out. Mostly empty.
std::string process_status(std::string_view command_line);

}  // namespace sampler::attach
