#include "unwind/runtimes/hotspot/methods.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

using symbols::ByteReader;

constexpr std::size_t most_methods = 200'000;

}  // namespace

// The VM adds an address to the name of a hidden class, and a count to that of a lambda. Both differ from run to
// run.
std::string class_name_of(std::string name) {
  name.resize(std::min(name.find("+0x"), name.size()));
  // Until JDK 14 that is a number after a slash, with which no part of a name begins.
  if (const std::size_t at = name.rfind('/'); at < name.size() - 1 && name[at + 1] >= '0' && name[at + 1] <= '9')
    name.resize(at);
  constexpr std::string_view lambda = "$$Lambda";
  if (const std::size_t at = name.find(lambda); at != std::string::npos) name.resize(at + lambda.size());
  std::ranges::replace(name, '/', '.');
  return name;
}

std::string symbol_at(const attach::Process& process, const Layout& layout, std::uint64_t address) {
  constexpr std::uint16_t longest = 4096;
  const auto length = value_at<std::uint16_t>(process, address + layout.pool.symbol_length);
  const std::vector<std::uint8_t> text =
      process.read_bytes(address + layout.pool.symbol_text, std::min(length, longest));
  return std::ranges::any_of(text, [](std::uint8_t letter) { return letter < ' '; })
             ? ""
             : std::string(text.begin(), text.end());
}

// A byte of 192 or more is followed by another. From JDK 20 on, no byte is 0.
std::uint32_t read_packed(ByteReader& reader, const Layout& layout) {
  const unsigned excluded = layout.version >= 20 ? 1 : 0;
  std::uint32_t sum = 0;
  for (unsigned shift = 0, part = 255; part >= 192 && shift <= 24; shift += 6) {
    part = reader.byte();
    sum += (part - excluded) << shift;
  }
  return sum;
}

symbols::SourceFrame Method::at(std::int64_t bytecode) const {
  symbols::SourceFrame frame = source;
  std::int64_t nearest = -1;
  for (const auto& [start, line] : lines) {
    if (bytecode >= bytecode_count || start > bytecode || start < nearest) continue;
    nearest = start;
    frame.line = line;
  }
  return frame;
}

// The table follows the bytecodes. A small step in both numbers takes one byte.
void Methods::read_lines(std::uint64_t constant_part, attach::Bytes header, Method& method) const {
  constexpr std::uint64_t longest = 256U << 10;
  constexpr unsigned has_lines = 1;
  const std::uint64_t start = method.bytecodes + method.bytecode_count;
  const std::uint64_t size =
      constant_part + 8 * std::uint64_t{ByteReader(header, layout_.method.whole_size).read<std::uint32_t>()} -
      start;
  if ((ByteReader(header, layout_.method.flags).byte() & has_lines) == 0 || size > longest) return;
  const std::vector<std::uint8_t> bytes = process_.read_bytes(start, size);
  ByteReader table(bytes);
  const auto read_signed = [&] {
    const std::uint32_t number = read_packed(table, layout_);
    return number >> 1 ^ (0 - (number & 1));
  };
  std::uint32_t bytecode = 0;
  std::uint32_t line = 0;
  for (unsigned step = table.byte(); step != 0; step = table.byte()) {
    bytecode += step == 255 ? read_signed() : step >> 3;
    line += step == 255 ? read_signed() : step & 7;
    method.lines.emplace_back(bytecode, line);
  }
  if (!method.lines.empty()) method.source.start_line = method.lines.front().second;
}

Methods::Fingerprint Methods::read_fingerprint(const Fingerprint& places) const {
  Fingerprint values{};
  process_.read_each(places, {reinterpret_cast<std::uint8_t*>(values.data()), sizeof values});
  // Below a hash is a count of references, and below the number are flags.
  for (std::uint64_t& value : std::span(values).subspan(pointer_count)) value >>= layout_.version > 11 ? 16 : 32;
  return values;
}

Methods::Known Methods::read(std::uint64_t address) const {
  const std::uint64_t constant_part = word_at(process_, address + layout_.method.constant_part);
  if (!may_be_pointer(constant_part)) return {};
  const std::vector<std::uint8_t> header =
      process_.read_bytes(constant_part, std::min<std::uint64_t>(layout_.method.header_size, 256));
  const auto short_at = [&](std::uint64_t offset) { return ByteReader(header, offset).read<std::uint16_t>(); };
  const std::uint64_t pool = word_in(header, layout_.method.pool);
  const auto entries = value_at<std::uint32_t>(process_, pool + layout_.pool.length);
  const auto slot = [&](std::uint64_t index) {
    return index > 0 && index < entries ? pool + layout_.pool.header_size + 8 * index : 0;
  };
  const std::uint64_t holder = word_at(process_, pool + layout_.pool.holder);
  const std::uint64_t name_slot = slot(short_at(layout_.method.name));
  const std::uint64_t name_symbol = word_at(process_, name_slot);
  const std::uint64_t class_symbol = word_at(process_, holder + layout_.pool.class_name);
  const std::uint64_t loader = word_at(process_, holder + layout_.pool.loader);
  Known known = {nullptr,
                 {address + layout_.method.constant_part, name_slot, holder + layout_.pool.class_name,
                  constant_part + layout_.method.pool, pool + layout_.pool.holder, holder + layout_.pool.loader,
                  name_symbol, class_symbol, loader + layout_.pool.loader_size - 8}};
  known.values = read_fingerprint(known.places);
  if (!std::ranges::equal(std::span(known.values).first(pointer_count),
                          std::array{constant_part, name_symbol, class_symbol, pool, holder, loader}))
    return {};
  const std::string name = read_symbol(known.values[1]);
  const std::string path = read_symbol(known.values[2]);
  const std::string signature = read_symbol(word_at(process_, slot(short_at(layout_.method.signature))));
  if (name.empty() || path.empty() || !signature.starts_with('(')) return {};

  Method method = {{}, constant_part + layout_.method.header_size, short_at(layout_.method.code_size)};
  method.source.class_name = class_name_of(path);
  method.source.name = method.source.class_name + "." + name;
  method.source.system_name = method.source.name + signature;
  const auto file_index =
      value_at<std::uint16_t>(process_, (layout_.version > 11 ? pool : holder) + layout_.pool.file);
  const std::string file = read_symbol(word_at(process_, slot(file_index)));
  if (!file.empty()) method.source.file = path.substr(0, path.rfind('/') + 1) + file;
  read_lines(constant_part, header, method);
  method.since = unloading_.look();
  known.method = std::make_shared<const Method>(std::move(method));
  return known;
}

std::shared_ptr<const Method> Methods::find(std::uint64_t address) {
  if (!may_be_pointer(address)) return nullptr;
  if (known_.size() > most_methods) known_.clear();
  Known& known = known_[address];
  if (known.round == round_) return known.method;
  const Fingerprint values = known.method ? read_fingerprint(known.places) : Fingerprint();
  // What cannot be read is of a process that has exited since the sample.
  if (!known.method || (values != known.values && (values[0] != 0 || process_.is_alive()))) known = read(address);
  known.round = round_;
  return known.method;
}

}  // namespace sampler::unwind::hotspot
