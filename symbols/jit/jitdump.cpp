#include "symbols/byte_reader.h"
#include "symbols/jit/jit_map.h"

namespace sampler::symbols {
namespace {

struct FileHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t size;
  std::uint32_t machine;
  std::uint32_t padding;
  std::array<std::uint32_t, 3> unused;
  std::uint64_t flags;
};

struct RecordHeader {
  enum Kind : std::uint32_t { load, move, lines, close, unwinding };
  std::uint32_t kind;
  std::uint32_t size;
  std::uint64_t time;
};

constexpr std::size_t largest_record = 64U << 20;
constexpr std::size_t longest_name = 4096;

// Whether `bytes` are what is left of a zero-terminated `text` once the allocator has put two pointers over it.
bool is_remnant_of(std::string_view text, Bytes bytes) {
  constexpr std::size_t overwritten = 16;
  return !bytes.empty() && bytes.back() == 0 &&
         (text.size() <= overwritten || text_at(bytes, overwritten) == text.substr(overwritten));
}

// Lines and unwind data come before the code that they are for.
class JitdumpReader final : public JitMapReader {
 public:
  void read(std::string& pending, const Take& take) override {
    Bytes rest(reinterpret_cast<const std::uint8_t*>(pending.data()), pending.size());
    for (std::size_t used = 1; used > 0 && !is_lost_; rest = rest.subspan(used))
      used = has_header_ ? read_record(rest, take) : read_header(rest);
    pending.erase(0, pending.size() - (is_lost_ ? 0 : rest.size()));
  }

 private:
  // Records have no marks between them, so nothing after a bad size can be found.
  std::size_t give_up() {
    ++rejected;
    is_lost_ = true;
    return 0;
  }

  std::size_t read_header(Bytes bytes) {
    constexpr std::uint32_t magic = 0x4a695444;
    constexpr std::uint64_t counts_cycles = 1;
    if (bytes.size() < sizeof(FileHeader)) return 0;
    const auto header = ByteReader(bytes).read<FileHeader>();
    if (header.magic != magic || header.size < sizeof header || header.size > largest_record) return give_up();
    has_times_ = (header.flags & counts_cycles) == 0;
    // V8 shifts its lines to where they would lie in the ELF file that perf makes.
    if (header.padding == 0xdeadbeef) line_shift_ = 0x40;
    has_header_ = bytes.size() >= header.size;
    return has_header_ ? header.size : 0;
  }

  std::size_t read_record(Bytes bytes, const Take& take) {
    if (bytes.size() < sizeof(RecordHeader)) return 0;
    const auto header = ByteReader(bytes).read<RecordHeader>();
    if (header.size < sizeof header || header.size > largest_record) return give_up();
    if (bytes.size() < header.size) return 0;
    ByteReader body(bytes.first(header.size), sizeof header);
    if (header.kind == RecordHeader::lines)
      lines_.assign(bytes.begin() + sizeof header, bytes.begin() + header.size);
    if (header.kind == RecordHeader::unwinding) read_unwinding(body);
    if (header.kind <= RecordHeader::move) read_code(header, body, take);
    rejected += body.ok() ? 0 : 1;
    return header.size;
  }

  void read_code(const RecordHeader& header, ByteReader& body, const Take& take) {
    body.take(16);
    JitRecord record;
    if (header.kind == RecordHeader::move) record.moved_from = body.read<std::uint64_t>();
    const auto [start, size, index] = body.read<std::array<std::uint64_t, 3>>();
    static_cast<AddressRange&>(record) = {start, start + size};
    if (has_times_) record.time = attach::Time(attach::Duration(header.time));
    if (header.kind == RecordHeader::load) {
      record.name = body.text().substr(0, longest_name);
      JitDetails details = std::exchange(details_, {});
      const std::vector<std::uint8_t> lines = std::exchange(lines_, {});
      if (!lines.empty() && ByteReader(lines).read<std::uint64_t>() == start &&
          !read_lines(lines, record.name, details))
        ++rejected;
      if (!details.lines.empty() || !details.eh_frame.empty())
        record.details = std::make_shared<const JitDetails>(std::move(details));
    }
    if (size > largest_jit_code || record.end < record.start) body.fail();
    if (body.ok() && size > 0) take(record);
  }

  // With `script`, each file's name is taken to be that, and only its place is passed over.
  bool read_lines_of(std::string_view script, Bytes record, JitDetails& details) const {
    ByteReader body(record);
    const auto start = body.read<std::uint64_t>();
    details.lines.clear();
    std::vector<std::string>& files = details.files = {};
    for (auto left = body.read<std::uint64_t>(); left > 0 && body.ok(); --left) {
      const auto address = body.read<std::uint64_t>();
      const auto number = body.read<std::uint32_t>();
      body.take(4);
      const std::string_view file = script.empty() ? body.text().substr(0, longest_name) : script;
      if (!script.empty() && !is_remnant_of(script, body.take(script.size() + 1))) body.fail();
      if (address - start > largest_jit_code) body.fail();
      // One byte of 0xff stands for the last file again.
      if (files.empty() || (file != files.back() && file != "\xff")) files.emplace_back(file);
      details.lines.push_back(
          {address - start - line_shift_, number, static_cast<std::uint32_t>(files.size() - 1)});
    }
    // V8 pads to a multiple of 8.
    const bool is_whole = body.ok() && (line_shift_ == 0 || record.size() - body.offset() < 8);
    if (!is_whole) details.lines.clear();
    sort_by_start(details.lines);
    return is_whole;
  }

  // Node 20 writes a script's name from memory that it has freed, and the zeros there put all that follows out of
  // step. The length is right, though, and the code's name has the whole: "JS:*inner /srv/shop.js:2:15".
  bool read_lines(Bytes record, std::string_view name, JitDetails& details) const {
    if (read_lines_of({}, record, details)) return true;
    for (int count = 0; count < 2; ++count) name = name.substr(0, name.rfind(':'));
    for (int tries = 0; tries < 8 && line_shift_ != 0 && name.find(' ') != std::string_view::npos; ++tries) {
      name.remove_prefix(name.find(' ') + 1);
      if (read_lines_of(name, record, details)) return true;
    }
    return false;
  }

  void read_unwinding(ByteReader& body) {
    const auto [size, index_size, mapped_size] = body.read<std::array<std::uint64_t, 3>>();
    const Bytes frames = slice(body.take(size), 0, size - index_size);
    details_.eh_frame.assign(frames.begin(), frames.end());
  }

  bool has_header_ = false;
  bool has_times_ = false;
  bool is_lost_ = false;
  JitDetails details_;
  std::vector<std::uint8_t> lines_;  // their record, until the name of their code comes
  std::uint64_t line_shift_ = 0;
};

}  // namespace

std::unique_ptr<JitMapReader> jitdump_reader() { return std::make_unique<JitdumpReader>(); }

}  // namespace sampler::symbols
