#include "unwind/runtimes/python/code_objects.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/python/objects.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

using attach::Bytes;
using symbols::ByteReader;

// A copy is these words, and then the letters of the name and of the file, and the table of lines.
enum CopyWord : std::uint8_t {
  copy_size,
  copy_mark,
  start_line,
  name_width,
  file_width,
  has_lines,
  part_sizes,
  parts = 9
};

std::span<std::uint8_t> bytes_of(std::span<std::uint64_t> words) {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size_bytes()};
}

// Gives the same as `CodeMarker::read_texts`.
std::uint64_t mark_of_text(Bytes letters) {
  if (letters.size() <= CodeMarker::marked_start) return mix_in(letters.size(), letters);
  return mix_in(mix_in(letters.size(), letters.first(CodeMarker::marked_start)),
                letters.last(CodeMarker::marked_end));
}

// Freed memory is used again at once, so equal pointers are not enough: the letters count too.
std::uint64_t mark_of_code(const Layout& layout, std::uint64_t address, Bytes code, std::uint64_t name,
                           std::uint64_t file) {
  if (word_in(code, object_field::type) != layout.code_type) return 0;
  const auto number_at = [&](std::uint64_t offset) { return ByteReader(code, offset).read<std::uint32_t>(); };
  return 1 | mix({address, name, file, word_in(code, object_field::length), word_in(code, layout.code.lines),
                  number_at(layout.code.first_line), layout.code.serial != 0 ? number_at(layout.code.serial) : 0});
}

}  // namespace

std::size_t CodeMarker::add_text(std::uint64_t address) {
  const auto known = std::span(texts_).first(text_count_);
  const auto index = static_cast<std::size_t>(std::ranges::find(known, address) - known.begin());
  if (index == text_count_) texts_[text_count_++] = address;
  return index;
}

void CodeMarker::read_texts(const attach::Process& process, const Layout& layout) {
  process.read_each(std::span(texts_).first(text_count_), std::span(starts_).first(text_count_ * start_size));
  std::array<std::uint64_t, most_texts> end_addresses;
  std::array<std::size_t, most_texts> long_texts;
  std::size_t count = 0;
  for (std::size_t index = 0; index < text_count_; ++index) {
    const Bytes start = std::span(starts_).subspan(index * start_size, start_size);
    const TextShape shape = shape_of(start, layout);
    text_marks_[index] = mix_in(shape.size, start.subspan(shape.start, std::min(shape.size, marked_start)));
    if (shape.size <= marked_start) continue;
    end_addresses[count] = texts_[index] + shape.start + shape.size - marked_end;
    long_texts[count++] = index;
  }
  process.read_each(std::span(end_addresses).first(count), std::span(ends_).first(count * marked_end));
  for (std::size_t index = 0; index < count; ++index) {
    std::uint64_t& mark = text_marks_[long_texts[index]];
    mark = mix_in(mark, std::span(ends_).subspan(index * marked_end, marked_end));
  }
}

void CodeMarker::mark(const attach::Process& process, const Layout& layout, std::span<const std::uint64_t> codes,
                      std::span<std::uint64_t> marks) {
  const auto code_at = [&](std::size_t index) { return std::span(codes_).subspan(index * code_size, code_size); };
  const auto text_in = [&](std::size_t index, std::uint64_t offset) {
    return add_text(layout.fields_of(word_in(code_at(index), offset)));
  };
  std::array<std::uint64_t, most_at_once> addresses;
  std::ranges::transform(codes, addresses.begin(), [&](std::uint64_t code) { return layout.fields_of(code); });
  process.read_each(std::span(addresses).first(codes.size()), std::span(codes_).first(codes.size() * code_size));
  std::array<std::pair<std::size_t, std::size_t>, most_at_once> places;
  text_count_ = 0;
  for (std::size_t index = 0; index < codes.size(); ++index)
    places[index] = {text_in(index, layout.code.name), text_in(index, layout.code.file)};
  read_texts(process, layout);
  for (std::size_t index = 0; index < codes.size(); ++index) {
    const auto [name, file] = places[index];
    marks[index] = mark_of_code(layout, codes[index], code_at(index), text_marks_[name], text_marks_[file]);
  }
}

std::size_t copy_code(const attach::Process& process, const Layout& layout, std::uint64_t address,
                      std::uint64_t mark, std::span<std::uint64_t> room, Lines lines) {
  constexpr std::uint64_t longest_table = 256U << 10;
  std::array<std::uint8_t, code_size> code{};
  process.read_memory(layout.fields_of(address), code);
  if (room.size() < parts || word_in(code, object_field::type) != layout.code_type) return 0;
  const std::array objects = {layout.fields_of(word_in(code, layout.code.name)),
                              layout.fields_of(word_in(code, layout.code.file)),
                              lines == Lines::copied ? layout.fields_of(word_in(code, layout.code.lines)) : 0};
  std::array<std::uint8_t, objects.size() * text_header_size> headers{};
  process.read_each(objects, headers);
  const std::array shapes = {
      shape_of(headers, layout), shape_of(Bytes(headers).subspan(text_header_size), layout),
      TextShape{object_field::bytes, 1,
                std::min(word_in(headers, 2 * text_header_size + object_field::length), longest_table)}};
  const std::span<std::uint8_t> bytes = bytes_of(room.subspan(parts));
  std::size_t used = 0;
  for (std::size_t part = 0; part < shapes.size(); ++part) {
    if (shapes[part].size > bytes.size() - used) return 0;
    used += room[part_sizes + part] =
        process.read_memory(objects[part] + shapes[part].start, bytes.subspan(used, shapes[part].size));
  }
  const Bytes name = bytes.first(room[part_sizes]);
  const Bytes file = bytes.subspan(name.size(), room[part_sizes + 1]);
  if (mark_of_code(layout, address, code, mark_of_text(name), mark_of_text(file)) != mark) return 0;
  room[copy_mark] = mark;
  room[start_line] = ByteReader(code, layout.code.first_line).read<std::uint32_t>();
  room[name_width] = shapes[0].width;
  room[file_width] = shapes[1].width;
  room[has_lines] = lines == Lines::copied ? 1 : 0;
  room[copy_size] = parts + (used + 7) / 8;
  return is_alive(value_at<ObjectStart>(process, address), layout) && room[part_sizes] > 0 ? room[copy_size] : 0;
}

// Its lines are the last to be copied, and the mark does not cover them.
std::size_t copy_running_code(const attach::Process& process, const Layout& layout, CodeMarker& marker,
                              std::uint64_t address, std::uint64_t mark, std::span<std::uint64_t> room) {
  const std::size_t size = copy_code(process, layout, address, mark, room);
  std::uint64_t mark_now = 0;
  if (size > 0) marker.mark(process, layout, {&address, 1}, {&mark_now, 1});
  return mark_now == mark ? size : 0;
}

Code take_code(std::span<const std::uint64_t>& copies) {
  const auto copy = copies.first(copies[copy_size]);
  copies = copies.subspan(copy.size());
  const Bytes bytes = {reinterpret_cast<const std::uint8_t*>(copy.data() + parts), 8 * (copy.size() - parts)};
  const Bytes file = bytes.subspan(copy[part_sizes], copy[part_sizes + 1]);
  const Bytes table = bytes.subspan(copy[part_sizes] + file.size(), copy[part_sizes + 2]);
  return {copy[copy_mark],
          decode_text(bytes.first(copy[part_sizes]), copy[name_width]),
          decode_text(file, copy[file_width]),
          static_cast<std::uint32_t>(copy[start_line]),
          {table.begin(), table.end()},
          copy[has_lines] != 0};
}

}  // namespace sampler::unwind::python
