#include "attach/linux/process/new_ids.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {

int NewIds::newest_id() const {
  std::array<char, 128> buffer;
  const ssize_t length = ::pread(load_average_.get(), buffer.data(), buffer.size(), 0);
  std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  text.remove_prefix(text.rfind(' ') + 1);
  return parse_number<int>(take_word(text)).value_or(0);
}

std::vector<int> NewIds::take(Time now, const BetweenReads& between_reads) {
  constexpr int most_to_try = 256;
  const int newest = newest_id();
  const int previous = std::exchange(newest_seen_, newest);
  std::vector<int> ids;
  if (now >= next_listing_ || newest < previous || newest - previous > most_to_try) {
    std::vector<int> listed = list_ids(AT_FDCWD, "/proc", between_reads);
    std::ranges::sort(listed);
    std::ranges::set_difference(listed, listed_, std::back_inserter(ids));
    listed_ = std::move(listed);
    next_listing_ = now + std::chrono::seconds(1);
    if (newest != 0) ids.push_back(newest);
  } else {
    for (int id = previous + 1; id <= newest; ++id) ids.push_back(id);
  }
  return ids;
}

}  // namespace sampler::attach
