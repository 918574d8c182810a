#include "attach/linux/process/memory_image.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "attach/linux/kernel/page_size.h"

namespace sampler::attach {
namespace {

constexpr std::uint64_t largest_image = 256U << 20;

struct LoadedFile {
  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments;
  std::uint64_t bias = 0;
};

template <typename Value>
bool read_values(const Process& process, std::uint64_t address, Value* first, std::size_t count) {
  return process.read_memory(address, {reinterpret_cast<std::uint8_t*>(first), count * sizeof(Value)}) ==
         count * sizeof(Value);
}

// None unless the header at `address` is that of the file which puts `code` where it is.
std::optional<LoadedFile> read_headers(const Process& process, std::uint64_t address, const Region& code) {
  LoadedFile file;
  if (!read_values(process, address, &file.header, 1) || std::memcmp(file.header.e_ident, ELFMAG, SELFMAG) != 0)
    return std::nullopt;
  file.segments.resize(std::min<std::size_t>(file.header.e_phnum, 256));
  if (!read_values(process, address + file.header.e_phoff, file.segments.data(), file.segments.size()))
    return std::nullopt;
  const auto first = std::ranges::find(file.segments, PT_LOAD, &Elf64_Phdr::p_type);
  if (first == file.segments.end()) return std::nullopt;
  file.bias = address - (first->p_vaddr - first->p_offset);
  const auto places_code = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           file.bias + segment.p_vaddr - segment.p_offset == code.start - code.file_offset;
  };
  return std::ranges::any_of(file.segments, places_code) ? std::optional(std::move(file)) : std::nullopt;
}

// glibc's loader turns the addresses in the dynamic segment into those of the process.
void undo_relocation(std::span<std::uint8_t> dynamic, std::uint64_t bias) {
  for (Elf64_Dyn entry; dynamic.size() >= sizeof entry; dynamic = dynamic.subspan(sizeof entry)) {
    std::memcpy(&entry, dynamic.data(), sizeof entry);
    const bool is_address = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB || entry.d_tag == DT_HASH ||
                            entry.d_tag == DT_GNU_HASH;
    if (is_address && entry.d_un.d_ptr >= bias) entry.d_un.d_ptr -= bias;
    std::memcpy(dynamic.data(), &entry, sizeof entry);
  }
}

FileBytes copy_segments(const Process& process, LoadedFile file) {
  std::vector<std::uint8_t> image(sizeof file.header);
  std::uint64_t copied = 0;
  for (const Elf64_Phdr& segment : file.segments) {
    // The program's own data is neither needed nor ours to hold.
    if (segment.p_type != PT_DYNAMIC && (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0)) continue;
    if (segment.p_offset > largest_image || segment.p_filesz > largest_image - std::max(segment.p_offset, copied))
      return {};
    copied += segment.p_filesz;
    image.resize(std::max(image.size(), segment.p_offset + segment.p_filesz));
    const std::span part = std::span(image).subspan(segment.p_offset, segment.p_filesz);
    if (process.read_memory(file.bias + segment.p_vaddr, part) != part.size()) return {};
    if (segment.p_type == PT_DYNAMIC) undo_relocation(part, file.bias);
  }
  file.header.e_shoff = 0;
  std::memcpy(image.data(), &file.header, sizeof file.header);
  return FileBytes::from_copy(std::move(image));
}

}  // namespace

FileBytes copy_loaded_image(const Process& process, const Region& code) {
  // lld and mold load code a page further from the header than it lies in the file, or a huge page if told to.
  for (const std::uint64_t pages : {0, 1, 2, 3, 4, 16, 512}) {
    auto file = read_headers(process, code.start - code.file_offset - pages * page_size, code);
    if (file) return copy_segments(process, std::move(*file));
  }
  return {};
}

}  // namespace sampler::attach
