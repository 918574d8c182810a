#include "unwind/runtimes/hotspot/thread_names.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

std::vector<std::uint64_t> ThreadNames::list_threads() const {
  constexpr std::uint32_t most_threads = 100'000;
  const std::uint64_t list = word_at(process_, layout_.threads);
  return words_at(process_, word_at(process_, list + layout_.thread_list.items),
                  std::min(value_at<std::uint32_t>(process_, list + layout_.thread_list.length), most_threads));
}

std::uint64_t ThreadNames::object_of(std::uint64_t thread) const {
  return word_at(process_, word_at(process_, thread + layout_.thread.object));
}

std::uint64_t ThreadNames::reference_at(std::uint64_t address, bool is_compressed) const {
  if (!is_compressed) return word_at(process_, address);
  const std::uint64_t narrow = value_at<std::uint32_t>(process_, address);
  return narrow == 0 ? 0
                     : word_at(process_, layout_.oop_base) +
                           (narrow << value_at<std::uint32_t>(process_, layout_.oop_shift) % 8);
}

std::optional<ThreadNames::Path> ThreadNames::find_path(std::uint64_t object, bool is_compressed) const {
  constexpr std::string_view known = "Reference Handler";
  const std::uint64_t step = is_compressed ? 4 : 8;
  for (std::uint64_t name = 8; name < 192; name += step) {
    const std::uint64_t text = reference_at(object + name, is_compressed);
    for (std::uint64_t value = 8; value < 32 && may_be_pointer(text); value += step) {
      const std::vector<std::uint8_t> array = process_.read_bytes(reference_at(text + value, is_compressed), 48);
      const auto letters = static_cast<std::uint64_t>(
          std::search(array.begin(), array.end(), known.begin(), known.end()) - array.begin());
      for (std::uint64_t length = 8; length < letters && letters < array.size(); length += 4) {
        if (symbols::ByteReader(array, length).read<std::uint32_t>() == known.size())
          return Path{is_compressed, name, value, length, letters};
      }
    }
  }
  return std::nullopt;
}

std::vector<std::uint8_t> ThreadNames::letters_of(std::uint64_t thread) const {
  constexpr std::uint32_t longest = 1024;
  const std::uint64_t array = reference_at(
      reference_at(object_of(thread) + path_->name, path_->is_compressed) + path_->value, path_->is_compressed);
  return process_.read_bytes(array + path_->letters,
                             std::min(value_at<std::uint32_t>(process_, array + path_->length), longest));
}

std::string ThreadNames::name_of(attach::ThreadId inner_id, std::string_view start) {
  constexpr std::size_t early_threads = 3;
  const std::vector<std::uint64_t> threads = list_threads();
  if (!path_ && threads.size() >= early_threads && tries_left_-- > 0) {
    for (std::size_t index = 0; index < 2 * early_threads && !path_; ++index)
      path_ = find_path(object_of(threads[index / 2]), index % 2 == 0);
  }
  if (!path_) return {};
  const auto words_in_each = [&](std::vector<std::uint64_t> addresses, std::uint64_t offset) {
    for (std::uint64_t& address : addresses) address += offset;
    std::vector<std::uint64_t> words(addresses.size());
    process_.read_each(addresses, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size()});
    return words;
  };
  const std::vector<std::uint64_t> ids =
      words_in_each(words_in_each(threads, layout_.thread.system_part), layout_.thread.id);
  const auto found =
      std::ranges::find_if(ids, [&](std::uint64_t id) { return static_cast<attach::ThreadId>(id) == inner_id; });
  if (found == ids.end()) return {};
  const std::uint64_t thread = threads[static_cast<std::size_t>(found - ids.begin())];
  // The collector may move these objects meanwhile.
  const std::vector<std::uint8_t> letters = letters_of(thread);
  if (letters != letters_of(thread)) return {};
  if (std::string wide = decode_text(letters, 2); wide.starts_with(start.substr(0, 7))) return wide;
  return std::ranges::any_of(letters, [](std::uint8_t letter) { return letter < ' '; }) ? ""
                                                                                        : decode_text(letters, 1);
}

}  // namespace sampler::unwind::hotspot
