#include "unwind/runtimes/python/code_names.h"

#include <fmt/core.h>

#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/line_tables.h"

namespace sampler::unwind::python {
namespace {

constexpr std::size_t most_codes = 100'000;

symbols::Naming naming_of(const Code& code, std::uint32_t line) {
  const std::size_t dot = code.name.rfind('.');
  const std::string owner = dot != std::string::npos ? code.name.substr(0, dot) : "";
  // Every file has one of these.
  const std::string name =
      code.name == "<module>" ? fmt::format("<module> {}", attach::file_name_of(code.file)) : code.name;
  return {{{name, code.name, code.file, line, 0, code.first_line}},
          true,
          {symbols::CodeKind::managed, {}, owner.ends_with("<locals>") ? "" : owner, {}, code.file}};
}

}  // namespace

void CodeNames::learn(std::span<const std::uint64_t> copies) {
  if (codes_.size() > most_codes) codes_.clear();
  while (!copies.empty()) {
    Code code = take_code(copies);
    KnownCode& known = codes_[code.mark];
    known.code = std::move(code);
  }
}

std::optional<Code> CodeNames::read_late(std::uint64_t address, std::uint64_t mark) {
  room_.resize(attach::CaptureReader::most_words / 2);
  std::span<const std::uint64_t> copy(room_.data(),
                                      copy_running_code(*context_.process, layout_, marker_, address, mark, room_));
  return !copy.empty() ? std::optional(take_code(copy)) : std::nullopt;
}

CodeNames::KnownCode& CodeNames::find(std::uint64_t address, std::uint64_t mark) {
  KnownCode& known = codes_[mark];
  if (!known.code && mark != 0) known.code = read_late(address, mark);
  return known;
}

const Code* CodeNames::code_at(std::uint64_t address, std::uint64_t mark) {
  const std::optional<Code>& code = find(address, mark).code;
  return code ? &*code : nullptr;
}

// If the code has been freed since, an instruction does not lie in what is taken for its copy, and has no line.
std::uint32_t CodeNames::line_of(const Code& code, std::uint64_t address, std::uint64_t place) const {
  if (!code.has_lines) return 0;
  const std::uint64_t copy = place >> copy_shift;
  std::uint64_t start = layout_.fields_of(address) + layout_.code.instructions;
  if (copy != 0) {
    const std::uint64_t copies = word_at(*context_.process, layout_.fields_of(address) + layout_.code.copies);
    start = word_at(*context_.process, copies + 8 * (1 + copy));
  }
  const auto offset = static_cast<std::int64_t>(place - (copy << copy_shift) - start);
  return copy != 0 && offset < 0 ? 0 : line_in(code.line_table, layout_.minor, code.first_line, offset);
}

std::optional<Frame> CodeNames::frame_of(std::uint64_t address, std::uint64_t place, std::uint64_t mark) {
  KnownCode& known = find(address, mark);
  if (!known.code) return context_.marker("[freed Python code]", symbols::CodeKind::managed);
  // From 3.13 this is under each `__init__`, to check what that returns.
  if (known.code->file == "__init__" && known.code->name == "__init__") return std::nullopt;
  const auto [method, is_unnamed] = known.by_place.try_emplace(place);
  if (is_unnamed)
    method->second = context_.add_method(naming_of(*known.code, line_of(*known.code, address, place)));
  return context_.frame_in(method->second);
}

void CodeNames::append(std::span<const std::uint64_t> entries, Frames& frames) {
  for (; !entries.empty(); entries = entries.subspan(FrameReader::entry_size)) {
    if (const auto frame =
            frame_of(entries[FrameReader::code], entries[FrameReader::place], entries[FrameReader::mark]))
      frames.push_back(*frame);
  }
}

}  // namespace sampler::unwind::python
