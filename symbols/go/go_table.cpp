#include "symbols/go/go_table.h"

#include <unordered_map>

#include "attach/target/registers.h"

// The layouts are those of Go's runtime/symtab.go: `pcHeader`, `moduledata`, `_func` and `inlinedCall`.
namespace sampler::symbols {
namespace {

constexpr std::uint64_t header_of_1_18 = 0x08000000fffffff0;
constexpr std::uint64_t header_of_1_20 = 0x08000000fffffff1;
constexpr std::uint64_t instruction_size_byte = 6;

namespace header {
enum : std::uint8_t { magic, function_count, names = 4, files_of_units, file_names, values, functions };
}
namespace module_data {
enum : std::uint8_t {
  header,
  names,
  text = 22,
  function_data_of_1_18 = 38,
  function_data = 40,
  function_data_of_1_27 = 43
};
}
namespace field {
enum : std::uint8_t { name = 1, sp_table = 4, file_table, line_table, table_count, unit, start_line };
}

constexpr std::uint32_t inline_index_table = 2;
constexpr std::uint32_t inline_tree_data = 3;

std::uint64_t word(Bytes bytes, std::uint64_t index) { return ByteReader(bytes, index * 8).read<std::uint64_t>(); }

std::uint64_t version_of(Bytes table) {
  return word(table, header::magic) & ~(std::uint64_t{7} << 8 * instruction_size_byte);
}

// A position-independent file may keep a pointer's value in its relocation alone.
class Pointers {
 public:
  explicit Pointers(const ElfFile& file) : file_(file) {
    for (const ElfSection& section : file.sections()) {
      for (ByteReader reader(section.header().sh_type == SHT_RELA ? section.contents() : Bytes());
           !reader.at_end();) {
        const auto relocation = reader.read<Elf64_Rela>();
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
          relocated_[relocation.r_offset] = static_cast<std::uint64_t>(relocation.r_addend);
      }
    }
  }

  std::uint64_t at(std::uint64_t address, std::uint64_t index) const {
    const auto found = relocated_.find(address + index * 8);
    return found != relocated_.end() ? found->second : word(file_.loaded_at(address), index);
  }

 private:
  const ElfFile& file_;
  std::unordered_map<std::uint64_t, std::uint64_t> relocated_;
};

// It starts with a pointer to the table, and then one to the names inside that.
std::optional<std::uint64_t> find_module_data(const ElfFile& file, const Pointers& pointers) {
  for (const std::string_view name : {".go.module", ".noptrdata"}) {
    const ElfSection* section = file.section(name);
    for (std::uint64_t offset = 0; section != nullptr && offset < section->contents().size(); offset += 8) {
      const std::uint64_t address = section->addresses().start + offset;
      const std::uint64_t table_address = pointers.at(address, module_data::header);
      const Bytes table = file.loaded_at(table_address);
      const bool is_table = version_of(table) == header_of_1_18 || version_of(table) == header_of_1_20;
      if (is_table && pointers.at(address, module_data::names) == table_address + word(table, header::names))
        return address;
    }
  }
  return std::nullopt;
}

// Go 1.27 has added three words before this pointer, and kept the table's version. There it points into the table's
// section, whose end is the next word. Earlier versions have the length of a short list in that place.
std::uint64_t find_function_data(const Pointers& pointers, std::uint64_t module, bool is_before_1_20) {
  if (is_before_1_20) return pointers.at(module, module_data::function_data_of_1_18);
  const std::uint64_t table = pointers.at(module, module_data::header);
  const std::uint64_t moved = pointers.at(module, module_data::function_data_of_1_27);
  const bool is_moved = moved > table && moved <= pointers.at(module, module_data::function_data_of_1_27 + 1);
  return is_moved ? moved : pointers.at(module, module_data::function_data);
}

}  // namespace

std::optional<GoTable> GoTable::open(const ElfFile& file) {
  const Pointers pointers(file);
  const auto module = find_module_data(file, pointers);
  if (!module) return std::nullopt;
  const Bytes bytes = file.loaded_at(pointers.at(*module, module_data::header));
  GoTable table;
  table.has_start_lines_ = version_of(bytes) == header_of_1_20;
  table.instruction_size_ = ByteReader(bytes, instruction_size_byte).byte();
  table.text_ = pointers.at(*module, module_data::text);
  table.names_ = slice(bytes, word(bytes, header::names));
  table.files_of_units_ = slice(bytes, word(bytes, header::files_of_units));
  table.file_names_ = slice(bytes, word(bytes, header::file_names));
  table.values_ = slice(bytes, word(bytes, header::values));
  table.functions_ = slice(bytes, word(bytes, header::functions));
  table.function_count_ = std::min(word(bytes, header::function_count), table.functions_.size() / 8);
  table.function_data_ = file.loaded_at(find_function_data(pointers, *module, !table.has_start_lines_));
  return table;
}

std::optional<GoTable::Function> GoTable::find(std::uint64_t address) const {
  const auto start_of = [&](std::uint64_t index) {
    return text_ + static_cast<std::uint32_t>(word(functions_, index));
  };
  const std::uint64_t count =
      count_while(function_count_, [&](std::uint64_t index) { return start_of(index) <= address; });
  if (count == 0) return std::nullopt;
  // After the last function comes only the address where it ends.
  const Function function = {{start_of(count - 1), text_ + ByteReader(functions_, count * 8).read<std::uint32_t>()},
                             slice(functions_, word(functions_, count - 1) >> 32)};
  return function.contains(address) ? std::optional(function) : std::nullopt;
}

std::int32_t GoTable::value_at(const Function& function, std::uint32_t table, std::uint64_t address) const {
  std::uint32_t value = UINT32_MAX;
  ByteReader reader(values_, table);
  for (std::uint64_t end = function.start; table != 0 && !reader.at_end();) {
    const auto change = static_cast<std::uint32_t>(reader.uleb());
    if (change == 0 && end != function.start) break;
    value += change >> 1 ^ -(change & 1);
    end += reader.uleb() * instruction_size_;
    if (address < end) return static_cast<std::int32_t>(value);
  }
  return -1;
}

std::optional<Symbol> GoTable::symbol(std::uint64_t address) const {
  const auto function = find(address);
  const std::string_view name = function ? text_at(names_, function->field(field::name)) : "";
  return function && !name.empty() ? std::optional(Symbol{*function, name}) : std::nullopt;
}

std::optional<FrameRule> GoTable::frame_rule(std::uint64_t address) const {
  const auto function = find(address);
  const std::int64_t frame_size = function ? value_at(*function, function->field(field::sp_table), address) : -1;
  if (frame_size < 0) return std::nullopt;
  namespace reg = attach::reg;
  using Kind = ValueRule::Kind;
  if (reg::return_address == reg::pc)
    return FrameRule{{Kind::is_register, reg::sp, frame_size + 8}, {Kind::at_cfa, 0, -8}};
  // The link register is saved at the bottom of a frame.
  return FrameRule{
      {Kind::is_register, reg::sp, frame_size},
      frame_size > 0 ? ValueRule{Kind::at_cfa, 0, -frame_size} : ValueRule{Kind::is_register, reg::return_address}};
}

SourceFrame GoTable::frame_at(const Function& function, std::uint32_t name, std::uint32_t start_line,
                              std::uint64_t address) const {
  SourceFrame frame = {std::string(text_at(names_, name)), std::string(text_at(names_, name))};
  const std::int32_t file = value_at(function, function.field(field::file_table), address);
  if (file >= 0) {
    const std::uint64_t slot = std::uint64_t{function.field(field::unit)} + static_cast<std::uint32_t>(file);
    frame.file = text_at(file_names_, ByteReader(files_of_units_, slot * 4).read<std::uint32_t>());
  }
  frame.line =
      static_cast<std::uint32_t>(std::max(value_at(function, function.field(field::line_table), address), 0));
  frame.start_line = has_start_lines_ ? start_line : 0;
  return frame;
}

std::vector<SourceFrame> GoTable::source_frames(std::uint64_t address) const {
  constexpr std::size_t deepest_inlining = 1000;
  const auto function = find(address);
  if (!function) return {};
  const std::uint64_t first_table = has_start_lines_ ? 11 : 10;
  const std::uint32_t tables = function->field(field::table_count);
  const bool has_inlines = tables > inline_index_table && function->field(first_table - 1) >> 24 > inline_tree_data;
  const std::uint32_t indexes = has_inlines ? function->field(first_table + inline_index_table) : 0;
  const Bytes tree = slice(function_data_, function->field(first_table + tables + inline_tree_data));

  std::vector<SourceFrame> frames;
  for (std::int32_t index = 0; (index = value_at(*function, indexes, address)) >= 0;) {
    const std::uint64_t size = has_start_lines_ ? 16 : 20;
    const Function call = {{}, slice(tree, static_cast<std::uint64_t>(index) * size, size)};
    const std::uint32_t name = call.field(has_start_lines_ ? 1 : 3);
    const std::uint64_t site = function->start + call.field(has_start_lines_ ? 2 : 4);
    // A Go that has moved the tree gives no name here, or the middle of one.
    const bool starts_name = !text_at(names_, name).empty() && (name == 0 || names_[name - 1] == 0);
    if (call.record.empty() || !starts_name || !function->contains(site) || frames.size() > deepest_inlining)
      return {};
    frames.push_back(frame_at(*function, name, call.field(3), std::exchange(address, site)));
  }
  frames.push_back(frame_at(*function, function->field(field::name), function->field(field::start_line), address));
  return frames;
}

}  // namespace sampler::symbols
