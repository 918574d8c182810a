#include "symbols/pe/pdb_file.h"

#include <fmt/core.h>

#include "attach/base/paths.h"

namespace sampler::symbols {
namespace {

// A PDB is a set of streams, each a list of blocks. So is the directory of those lists.
class Streams {
 public:
  explicit Streams(Bytes file) : file_(file), block_size_(ByteReader(file, 32).read<std::uint32_t>()) {}

  Bytes first_block(std::uint32_t stream) const {
    if (block_size_ < 512 || stream >= directory_word(0)) return {};
    std::uint64_t place = 1 + std::uint64_t{directory_word(0)};
    for (std::uint32_t earlier = 0; earlier < stream; ++earlier) {
      const std::uint64_t size = directory_word(1 + earlier);
      place += size == UINT32_MAX ? 0 : (size + block_size_ - 1) / block_size_;
    }
    return directory_word(1 + stream) == 0 ? Bytes() : block(directory_word(place));
  }

 private:
  Bytes block(std::uint64_t index) const { return slice(file_, index * block_size_, block_size_); }

  std::uint32_t directory_word(std::uint64_t index) const {
    const Bytes blocks = block(ByteReader(file_, 52).read<std::uint32_t>());
    const auto holder = ByteReader(blocks, 4 * index / block_size_ * 4).read<std::uint32_t>();
    return ByteReader(block(holder), 4 * index % block_size_).read<std::uint32_t>();
  }

  Bytes file_;
  std::uint64_t block_size_;
};

// "C:\a;srv*C:\b*https://server" has the folders C:\a and C:\b.
std::vector<std::string> folders_in(std::string_view symbol_path) {
  std::vector<std::string> folders;
  for (std::size_t start = 0; start < symbol_path.size();) {
    const std::string_view part = symbol_path.substr(start, symbol_path.find_first_of(";*", start) - start);
    start += part.size() + 1;
    const std::string word = attach::in_lower_case(part);
    if (!part.empty() && word != "srv" && word != "cache" && !word.starts_with("symsrv") &&
        word.find("://") == std::string::npos)
      folders.emplace_back(part);
  }
  return folders;
}

}  // namespace

// Tools that change a PDB raise the age in its first stream, and leave that of the debug information alone.
std::string build_id_of_pdb(Bytes file) {
  enum Stream { about = 1, debug_information = 3 };
  if (!text_at(slice(file, 0, 32), 0).starts_with("Microsoft C/C++ MSF 7.00")) return {};
  const Streams streams(file);
  const Bytes guid = slice(streams.first_block(about), 12, 16);
  const Bytes age = slice(streams.first_block(debug_information), 8, 4);
  std::vector<std::uint8_t> id(guid.begin(), guid.end());
  id.insert(id.end(), age.begin(), age.end());
  return attach::pdb_build_id(id);
}

std::string find_pdb(const PeFile& image, const ModuleLocation& where, std::string_view symbol_path,
                     std::vector<std::string>& refused) {
  const std::string wanted = image.build_id();
  const std::string_view written = image.pdb_path();
  const std::string_view name = attach::file_name_of(written);
  if (wanted.empty() || name.empty()) return {};
  std::vector<std::string> paths = {fmt::format("{}{}", attach::folder_of(where.path), name)};
  if (attach::is_on_a_drive(written) && written != paths.front()) paths.emplace_back(written);
  std::vector<std::string> folders = where.places->folders;
  std::ranges::move(folders_in(symbol_path), std::back_inserter(folders));
  for (const std::string& folder : folders) {
    paths.push_back(fmt::format("{}/{}", folder, name));
    paths.push_back(fmt::format("{0}/{1}/{2}/{1}", folder, name, wanted));
  }
  for (const std::string& path : paths) {
    const attach::FileBytes file = attach::open_file(path);
    if (build_id_of_pdb(file.bytes) == wanted) return path;
    if (file) refused.push_back(path);
  }
  return {};
}

}  // namespace sampler::symbols
