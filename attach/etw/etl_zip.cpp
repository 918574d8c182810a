#include "attach/etw/etl_zip.h"

#include <fmt/core.h>
#include <minizip/unzip.h>

#include "attach/base/byte_reader.h"
#include "attach/base/error.h"
#include "attach/base/paths.h"

namespace sampler::attach::etw {
namespace {

struct Source {
  Bytes bytes;
  std::uint64_t offset = 0;
};

Source& source_at(void* stream) { return *static_cast<Source*>(stream); }

zlib_filefunc64_def calls_for(Source& source) {
  zlib_filefunc64_def calls = {};
  calls.opaque = &source;
  calls.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  calls.zread_file = [](void*, void* stream, void* into, uLong size) {
    const Bytes rest = slice(source_at(stream).bytes, source_at(stream).offset);
    const auto taken = static_cast<uLong>(std::min<std::uint64_t>(size, rest.size()));
    std::copy_n(rest.begin(), taken, static_cast<std::uint8_t*>(into));
    source_at(stream).offset += taken;
    return taken;
  };
  calls.ztell64_file = [](void*, void* stream) -> ZPOS64_T { return source_at(stream).offset; };
  calls.zseek64_file = [](void*, void* stream, ZPOS64_T offset, int origin) -> long {
    Source& self = source_at(stream);
    self.offset = offset + (origin == ZLIB_FILEFUNC_SEEK_END   ? self.bytes.size()
                            : origin == ZLIB_FILEFUNC_SEEK_CUR ? self.offset
                                                               : 0);
    return 0;
  };
  calls.zclose_file = calls.zerror_file = [](void*, void*) { return 0; };
  return calls;
}

[[noreturn]] void refuse_damage() { throw Error("the zip archive is cut short or damaged", "copy it again"); }

std::vector<std::uint8_t> unpack_current(unzFile zip, std::uint64_t size, std::uint64_t most_bytes,
                                         const Spend& spend) {
  if (size > most_bytes)
    throw Error(fmt::format("its trace has {} MB", size >> 20),
                fmt::format("the limit is {} MB", most_bytes >> 20));
  spend(size);
  if (unzOpenCurrentFile(zip) != UNZ_OK)
    throw Error("its trace is packed in a way that is not known", "unpack it first");
  std::vector<std::uint8_t> plain;
  plain.reserve(size);
  std::vector<std::uint8_t> piece(1U << 16);
  for (int got = 0; (got = unzReadCurrentFile(zip, piece.data(), static_cast<unsigned>(piece.size()))) > 0 &&
                    plain.size() < size;)
    plain.insert(plain.end(), piece.begin(), piece.begin() + got);
  if (unzCloseCurrentFile(zip) != UNZ_OK || plain.size() != size) refuse_damage();
  return plain;
}

}  // namespace

FileBytes unzip_etl(Bytes archive, std::uint64_t most_bytes, const Spend& spend) {
  constexpr std::uint32_t signature = 0x04034b50;
  if (ByteReader(archive).read<std::uint32_t>() != signature) return {};
  Source source = {archive};
  zlib_filefunc64_def calls = calls_for(source);
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &calls), unzClose);
  if (!zip) refuse_damage();
  FileBytes trace;
  for (int next = unzGoToFirstFile(zip.get()); next == UNZ_OK; next = unzGoToNextFile(zip.get())) {
    unz_file_info64 entry = {};
    std::array<char, 1024> name{};
    unzGetCurrentFileInfo64(zip.get(), &entry, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    // macOS adds a file of its own for each.
    if (!in_lower_case(name.data()).ends_with(".etl") || file_name_of(name.data()).starts_with("._")) continue;
    if (trace) throw Error("the zip archive holds several traces", "unpack it, and give the one that you want");
    trace = FileBytes::from_copy(unpack_current(zip.get(), entry.uncompressed_size, most_bytes, spend));
  }
  return trace;
}

}  // namespace sampler::attach::etw
