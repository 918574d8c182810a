#include "unwind/runtimes/go/pieces.h"

#include <map>
#include <numeric>

namespace sampler::unwind::go {
namespace {

// How many of `order` lie so close behind the first that one read is cheaper, and the bytes that they span.
std::pair<std::size_t, std::size_t> find_neighbours(std::span<const Pieces::Place> places,
                                                    std::span<const std::size_t> order) {
  constexpr std::size_t largest_gap = 1024;
  const std::uint64_t start = places[order[0]].address;
  std::size_t count = 0;
  std::size_t size = 0;
  for (; count < order.size() && places[order[count]].address - start <= size + largest_gap; ++count)
    size = std::max(size, places[order[count]].address - start + places[order[count]].size);
  return {count, size};
}

}  // namespace

Pieces::Pieces(const attach::Process& process, std::span<const std::uint64_t> addresses, std::size_t size) {
  std::vector<Place> places;
  places.reserve(addresses.size());
  for (const std::uint64_t address : addresses) places.push_back({address, size});
  read(process, places);
}

// Go allocates objects of one size side by side.
void Pieces::read(const attach::Process& process, std::span<const Place> places) {
  constexpr std::size_t fewest_neighbours = 3;
  std::vector<std::size_t> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return places[index].address; });
  copies_.resize(places.size());

  std::map<std::size_t, std::vector<std::size_t>> apart;  // by their size
  for (std::span<const std::size_t> rest = order; !rest.empty();) {
    const auto [count, size] = find_neighbours(places, rest);
    const std::uint64_t start = places[rest[0]].address;
    const std::size_t offset = bytes_.size();
    const bool is_read = count >= fewest_neighbours && start != 0 && process.read_memory(start, grow(size)) == size;
    for (const std::size_t index : rest.first(count)) {
      if (is_read) {
        copies_[index] = {offset + (places[index].address - start), places[index].size};
      } else {
        apart[places[index].size].push_back(index);
      }
    }
    rest = rest.subspan(count);
  }
  for (const auto& [size, indexes] : apart) {
    std::vector<std::uint64_t> addresses;
    for (const std::size_t index : indexes) {
      copies_[index] = {bytes_.size() + addresses.size() * size, size};
      addresses.push_back(places[index].address);
    }
    process.read_each(addresses, grow(addresses.size() * size));
  }
}

std::span<std::uint8_t> Pieces::grow(std::size_t size) {
  bytes_.resize(bytes_.size() + size);
  return std::span(bytes_).last(size);
}

}  // namespace sampler::unwind::go
