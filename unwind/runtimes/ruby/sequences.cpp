#include "unwind/runtimes/ruby/sequences.h"

#include <bit>

#include "attach/base/paths.h"

namespace sampler::unwind::ruby {
namespace {

using Part = vm::NameCopy::Part;

// As Ruby has written it since 3.4: "block in Cart#add".
bool copy_name(const attach::Process& process, const Layout& layout, vm::Text label, std::uint64_t klass,
               vm::NameCopy& copy) {
  vm::NameCopy own;
  own.append(Part::name, process, label);
  const std::string_view whole = own.text_of(Part::name);
  const std::size_t last_in = whole.rfind(" in ");
  const std::string_view base = whole.substr(last_in != std::string_view::npos ? last_in + 4 : 0);
  const Objects::Owner owner = Objects(process, layout).owner(klass);
  copy.append(Part::owner, process, owner.path);
  copy.append(Part::name, whole.substr(0, whole.size() - base.size()));
  copy.append(Part::name, copy.text_of(Part::owner));
  if (!copy.text_of(Part::owner).empty()) copy.append(Part::name, owner.is_singleton ? "." : "#");
  copy.append(Part::name, base);
  // Every file has one of these.
  if (base == "<main>" || base == "<top (required)>" || base == "<compiled>") {
    copy.append(Part::name, " ");
    copy.append(Part::name, attach::file_name_of(copy.text_of(Part::file)));
  }
  return !whole.empty();
}

// How many entries of the line table begin at or before `position`. The first positions have that count in 7 bits
// each. The rest have one bit each, in blocks that begin with the counts up to each of their words.
std::uint64_t rank_of(const attach::Process& process, std::uint64_t table, std::uint64_t position) {
  constexpr std::uint64_t direct = 54;
  struct Block {
    std::uint32_t before = 0;
    std::uint64_t before_words = 0;  // 9 bits for each but the first
    std::array<std::uint64_t, 8> words{};
  };
  if (position < direct) return word_at(process, table + position / 9 * 8) >> position % 9 * 7 & 127;
  position -= direct;
  const auto block = value_at<Block>(process, table + direct / 9 * 8 + position / 512 * sizeof(Block));
  const std::uint64_t word = position % 512 / 64;
  return block.before + (word > 0 ? block.before_words >> 9 * (word - 1) & 511 : 0) +
         static_cast<std::uint64_t>(std::popcount(block.words[word] << (63 - position % 64)));
}

}  // namespace

bool copy_sequence_name(const attach::Process& process, const Layout& layout, const Body& body, std::uint64_t owner,
                        vm::NameCopy& copy) {
  const Objects objects(process, layout);
  const std::uint64_t paths = word_in(body, body_field::path);
  const vm::Text only = objects.text(paths);
  // A script that was started by a relative path keeps that, beside its real one.
  const vm::Text given = only.address != 0 ? only : objects.text(objects.item(paths, 0));
  const vm::Text real =
      value_at<char>(process, given.address) != '/' ? objects.text(objects.item(paths, 1)) : vm::Text();
  copy.append(Part::file, process, real.address != 0 ? real : given);
  if (copy.text_of(Part::file).empty()) copy.append(Part::file, "(eval)");
  const auto first_line = attach::ByteReader(body, body_field::first_line).read<std::int32_t>();
  copy.set_first_line(
      static_cast<std::uint32_t>(std::max(layout.version < 30200 ? first_line / 2 : first_line, 0)));
  return copy_name(process, layout, objects.text(word_in(body, body_field::label)), owner, copy);
}

bool copy_c_method_name(const attach::Process& process, const Layout& layout, std::uint64_t id, std::uint64_t owner,
                        vm::NameCopy& copy) {
  return copy_name(process, layout, Objects(process, layout).name_of_symbol(id), owner, copy);
}

std::uint32_t line_at(const attach::Process& process, const Layout& layout, const Body& body, std::uint64_t pc) {
  constexpr std::uint64_t entry_size = 12;
  const std::uint64_t passed = (pc - word_in(body, body_field::instructions)) / 8;
  const std::uint64_t count = word_in(body, layout.line_table + 16) & UINT32_MAX;
  if (passed > (word_in(body, body_field::size) & UINT32_MAX)) return 0;
  const std::uint64_t rank =
      count == 1 ? 1 : rank_of(process, word_in(body, layout.line_table + 24), passed > 0 ? passed - 1 : 0);
  if (rank - 1 >= count) return 0;
  return static_cast<std::uint32_t>(
      std::max(value_at<std::int32_t>(process, word_in(body, layout.line_table) + (rank - 1) * entry_size), 0));
}

}  // namespace sampler::unwind::ruby
