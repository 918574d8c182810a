#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The lines that `perf script` prints. Its -F flag chooses the fields, so any may be empty.
namespace sampler::output::perf {

// "server 12/14 [001] 875.166264: 1001001 cpu-clock:u:"
struct Header {
  std::string_view command;
  std::string_view process_id;
  std::string_view thread_id;
  std::string_view time;
  std::string_view period;
  std::string_view event;  // without its modifiers
  std::string_view rest;   // the frame of a sample that has no stack, or a tracepoint's fields
};

// "  1d8f parse+0x1af (/usr/bin/server)"
struct Frame {
  std::uint64_t address = 0;
  std::string_view symbol;
  std::string_view module;
  bool is_inlined = false;
};

// "  parse.c:17 (inlined)", which follows its frame.
struct SourceLine {
  std::string_view file;
  std::uint32_t number = 0;
  bool is_inlined = false;
};

// Try them in this order. A command's name can look like an address, and a symbol like a command.
std::optional<Frame> parse_frame(std::string_view line);
std::optional<SourceLine> parse_source_line(std::string_view line);
std::optional<Header> parse_header(std::string_view line);

}  // namespace sampler::output::perf
