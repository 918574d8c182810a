#include "symbols/dwarf/isolated_debug_info.h"

#include <memory>

#include "symbols/byte_reader.h"

namespace sampler::symbols {
namespace {

Bytes bytes_of(std::string_view message) {
  return {reinterpret_cast<const std::uint8_t*>(message.data()), message.size()};
}

void put(std::string& message, std::uint64_t number) {
  message.append(reinterpret_cast<const char*>(&number), sizeof number);
}
void put(std::string& message, const std::string& text) { message.append(text.c_str()).push_back('\0'); }

std::uint32_t take_number(ByteReader& message) { return static_cast<std::uint32_t>(message.read<std::uint64_t>()); }

std::string answer(DebugInfo& info, std::string_view request) {
  std::string reply;
  for (ByteReader addresses(bytes_of(request)); !addresses.at_end();) {
    const std::vector<SourceFrame> frames = info.frames_at(addresses.read<std::uint64_t>());
    put(reply, frames.size());
    for (const SourceFrame& frame : frames) {
      for (const std::string* text : {&frame.name, &frame.system_name, &frame.file}) put(reply, *text);
      for (const std::uint32_t number : {frame.line, frame.discriminator, frame.start_line}) put(reply, number);
    }
  }
  for (const std::string& problem : info.take_problems()) put(reply, problem);
  return reply;
}

}  // namespace

IsolatedDebugInfo::IsolatedDebugInfo(std::function<DwarfFiles()> open)
    : helper_([open = std::move(open)]() -> HelperProcess::Service {
        const auto info = std::make_shared<DebugInfo>(open());
        return [info](std::string_view request) { return answer(*info, request); };
      }) {}

std::optional<IsolatedDebugInfo::Answer> IsolatedDebugInfo::frames_at(std::span<const std::uint64_t> addresses) {
  std::string request;
  for (const std::uint64_t address : addresses) put(request, address);
  const std::optional<std::string> reply = helper_.ask(request);
  if (!reply) return std::nullopt;

  ByteReader reader(bytes_of(*reply));
  Answer found = {std::vector<std::vector<SourceFrame>>(addresses.size())};
  for (std::vector<SourceFrame>& frames : found.frames) {
    for (std::uint32_t left = take_number(reader); left > 0 && reader.ok(); --left) {
      frames.push_back({std::string(reader.text()), std::string(reader.text()), std::string(reader.text()),
                        take_number(reader), take_number(reader), take_number(reader)});
    }
  }
  while (!reader.at_end()) found.problems.emplace_back(reader.text());
  return reader.ok() ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace sampler::symbols
