#include "symbols/clr/bundle.h"

#include <functional>

#include "symbols/inflate.h"

namespace sampler::symbols {
namespace {

using namespace std::string_view_literals;

// The launcher keeps the place of the bundle's header right before this mark: the SHA-256 of ".net core bundle".
// Half of it is enough.
constexpr std::string_view bundle_mark = "\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32"sv;
constexpr std::size_t largest_launcher = 32U << 20;
constexpr std::uint32_t most_bundled_files = 20'000;

}  // namespace

Bundle::Bundle(attach::FileBytes file, const std::string& path) : file_(std::move(file)) {
  constexpr std::uint32_t first_with_packing = 6;
  constexpr std::uint64_t places_of_settings = 40;
  const std::string_view launcher(reinterpret_cast<const char*>(file_.bytes.data()),
                                  std::min(file_.bytes.size(), largest_launcher));
  const auto mark = static_cast<std::size_t>(
      std::search(launcher.begin(), launcher.end(),
                  std::boyer_moore_horspool_searcher(bundle_mark.begin(), bundle_mark.end())) -
      launcher.begin());
  if (mark == launcher.size()) return;
  ByteReader reader(file_.bytes, ByteReader(file_.bytes, mark - 8).read<std::uint64_t>());
  const auto [version, unused, count] = reader.read<std::array<std::uint32_t, 3>>();
  if (version != first_with_packing || count > most_bundled_files) return;
  reader.take(reader.uleb() + places_of_settings);
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  while (entries_.size() < count) {
    const auto [start, size, packed_size] = reader.read<std::array<std::uint64_t, 3>>();
    reader.byte();
    const Bytes name = reader.take(reader.uleb());
    if (!reader.ok()) break;
    entries_.push_back({{start, start + (packed_size != 0 ? packed_size : size)},
                        folder + std::string(name.begin(), name.end()),
                        size,
                        packed_size != 0});
  }
  sort_by_start(entries_);
}

attach::FileBytes Bundle::open(const Entry& entry) const {
  const Bytes stored = slice(file_.bytes, entry.start, entry.end - entry.start);
  if (!entry.is_packed) return {stored, {}, file_.owner};
  std::vector<std::uint8_t> plain(may_unpack(stored.size(), entry.size) ? entry.size : 0);
  return inflate(Wrapper::none, stored, plain) ? attach::FileBytes::from_copy(std::move(plain))
                                               : attach::FileBytes();
}

}  // namespace sampler::symbols
