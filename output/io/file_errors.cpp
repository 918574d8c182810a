#include "output/io/file_errors.h"

#include <fmt/core.h>

#include <system_error>

#include "output/io/files.h"

namespace sampler::output {
namespace {

const char* remedy_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR: return "create the folder, or choose another path";
    case EISDIR: return "give the name of a file";
    case ENOSPC:
    case EFBIG: return "make room, or choose a path on another disk";
    case ETIMEDOUT:
    case EPIPE:
    case EBADF: return "keep the reader running, or write to a file";
    default: return "choose a path in a folder that you may write to";
  }
}

}  // namespace

void fail_to_write(const std::string& path, int error_number, int remedy_as_for) {
  const std::string name = path == standard_output ? "to stdout" : "'" + path + "'";
  throw Error(
      fmt::format("cannot write {}: {}", name,
                  error_number == ETIMEDOUT ? "nothing reads it" : std::generic_category().message(error_number)),
      remedy_for(remedy_as_for));
}

void fail_to_read(const std::string& path, int error_number, std::size_t most_megabytes) {
  throw Error(fmt::format("cannot read '{}': {}", path, std::generic_category().message(error_number)),
              error_number != EFBIG   ? "check the path and its permissions"
              : most_megabytes < 1024 ? fmt::format("the limit is {} MB", most_megabytes)
                                      : fmt::format("the limit is {} GB", most_megabytes >> 10));
}

std::string in_file(const std::string& path, const Error& error) {
  return fmt::format("{}: {}", path == "-" ? "stdin" : "'" + path + "'", error.what());
}

}  // namespace sampler::output
