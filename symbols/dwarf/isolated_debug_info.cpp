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

// A request starts with one of these, and a reply with the problems that it has met.
enum class Question : char { frames, call, functions, definitions };

std::string request_for(Question question, std::span<const std::uint64_t> addresses = {}) {
  std::string request = {static_cast<char>(question)};
  for (const std::uint64_t address : addresses) put(request, address);
  return request;
}

void put_frames(std::string& reply, const std::vector<SourceFrame>& frames) {
  put(reply, frames.size());
  for (const SourceFrame& frame : frames) {
    for (const std::string* text : {&frame.name, &frame.system_name, &frame.file}) put(reply, *text);
    for (const std::uint32_t number : {frame.line, frame.discriminator, frame.start_line}) put(reply, number);
  }
}

std::vector<SourceFrame> take_frames(ByteReader& reader) {
  std::vector<SourceFrame> frames;
  for (std::uint32_t left = take_number(reader); left > 0 && reader.ok(); --left) {
    frames.push_back({std::string(reader.text()), std::string(reader.text()), std::string(reader.text()),
                      take_number(reader), take_number(reader), take_number(reader)});
  }
  return frames;
}

std::string answer(DebugInfo& info, std::string_view request) {
  ByteReader items(bytes_of(request));
  const auto question = static_cast<Question>(items.byte());
  std::string found;
  while (!items.at_end()) {
    if (question == Question::frames) {
      put_frames(found, info.frames_at(items.read<std::uint64_t>()));
    } else if (question == Question::functions) {
      put_frames(found, info.functions_starting_at(items.read<std::uint64_t>()));
    } else if (question == Question::definitions) {
      if (const std::string name(items.text()); info.defines(name)) put(found, name);
    } else if (const auto site = info.call_at(items.read<std::uint64_t>())) {
      put(found, site->caller);
      put(found, site->callee);
    }
  }
  const std::vector<std::string> problems = info.take_problems();
  std::string reply;
  put(reply, problems.size());
  for (const std::string& problem : problems) put(reply, problem);
  return reply + found;
}

}  // namespace

HelperService serve_debug_info(DwarfFiles files) {
  const auto info = std::make_shared<DebugInfo>(std::move(files));
  return [info](std::string_view request) { return answer(*info, request); };
}

std::string IsolatedDebugInfo::ask(const std::string& request) {
  const std::optional<std::string> reply = has_failed_ ? std::nullopt : helper_.ask(request);
  if (!reply) {
    has_failed_ = true;
    problems_.emplace(
        "its debug information was given up: it is damaged, its file system stalled, or it took over a minute or 8 "
        "GB to read");
    return {};
  }
  ByteReader reader(bytes_of(*reply));
  for (std::uint32_t left = take_number(reader); left > 0 && reader.ok(); --left) problems_.emplace(reader.text());
  return reader.ok() ? reply->substr(reader.offset()) : std::string();
}

std::optional<IsolatedDebugInfo::Answer> IsolatedDebugInfo::frames_at(std::span<const std::uint64_t> addresses) {
  const std::string reply = ask(request_for(Question::frames, addresses));
  ByteReader reader(bytes_of(reply));
  std::vector<std::vector<SourceFrame>> found(addresses.size());
  for (std::vector<SourceFrame>& frames : found) frames = take_frames(reader);
  return reader.ok() ? std::optional(Answer{std::move(found), problems()}) : std::nullopt;
}

std::optional<CallSite> IsolatedDebugInfo::call_at(std::uint64_t address) {
  const std::string reply = ask(request_for(Question::call, {&address, 1}));
  ByteReader reader(bytes_of(reply));
  const CallSite site = {std::string(reader.text()), std::string(reader.text())};
  return site.callee.empty() ? std::nullopt : std::optional(site);
}

std::vector<SourceFrame> IsolatedDebugInfo::functions_starting_at(std::uint64_t address) {
  const std::string reply = ask(request_for(Question::functions, {&address, 1}));
  ByteReader reader(bytes_of(reply));
  return take_frames(reader);
}

std::set<std::string> IsolatedDebugInfo::defined_among(const std::vector<std::string>& names) {
  std::string request = request_for(Question::definitions);
  for (const std::string& name : names) put(request, name);
  const std::string reply = ask(request);
  std::set<std::string> defined;
  for (ByteReader reader(bytes_of(reply)); !reader.at_end();) defined.emplace(reader.text());
  return defined;
}

}  // namespace sampler::symbols
