#include "tests/fuzz/harnesses.h"

#include "attach/code_history.h"
#include "attach/linux/kernel/kernel_symbols.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/memory_image.h"
#include "attach/linux/process/process_title.h"
#include "attach/linux/ptrace/stack_copier.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/frame_rules.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/listed_units.h"
#include "symbols/dwarf/package.h"
#include "symbols/dwarf/unit_addresses.h"
#include "symbols/elf/elf_module.h"
#include "symbols/module_names.h"
#include "tests/fuzz/fake_process.h"
#include "tests/fuzz/readers.h"
#include "tests/fuzz/runtime_formats.h"
#include "tests/fuzz/runtime_memory.h"
#include "unwind/expression.h"
#include "unwind/unwind.h"
#include "unwind/x86_64/shape_map.h"

namespace sampler::test {
namespace {

using attach::Bytes;
using namespace symbols;

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
std::unique_ptr<ElfFile> as_elf(Bytes bytes) { return ElfFile::open({bytes}); }

// Not `source_frames`: that is libdwarf's work, in a process of its own.
void elf(Bytes bytes) {
  const std::shared_ptr<const ElfFile> file = as_elf(bytes);
  if (!file) return;
  for (const ElfSection& section : file->sections()) section.contents();
  ElfModule module(1, file, {"/absent/module"});
  unwind::RuleCache rules;
  for (const Segment& segment : module.code_segments()) {
    for (std::uint64_t step = 0; step < 8; ++step)
      rules.at(module, segment.start + (segment.end - segment.start) / 8 * step);
  }
  module.symbol(module.entry_point());
  module.names()->problems();
}

// The input is the table, with its `moduledata` made to fit.
void go_table(Bytes bytes) {
  constexpr std::uint64_t table_offset = 0x400;
  constexpr std::uint64_t module_offset = 0x200;
  std::vector<std::uint8_t> image(table_offset);
  const auto put = [&](std::uint64_t offset, const auto& value) {
    std::memcpy(image.data() + offset, &value, sizeof value);
  };
  put(0, Elf64_Ehdr{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                    ET_EXEC,
                    0,
                    0,
                    0,
                    0x40,
                    0x80,
                    0,
                    0,
                    0,
                    1,
                    0,
                    2,
                    0});
  put(0x40, Elf64_Phdr{PT_LOAD, 0, 0, 0, 0, table_offset + bytes.size()});
  put(0x80, Elf64_Shdr{0, SHT_STRTAB, SHF_EXECINSTR, 0, 0x100, 16});
  put(0xc0, Elf64_Shdr{1, SHT_PROGBITS, 0, module_offset, module_offset, 8});
  put(0x101, ".noptrdata");
  put(module_offset, std::array{table_offset, table_offset + ByteReader(bytes, 32).read<std::uint64_t>()});
  put(module_offset + 38 * 8, std::array{table_offset, table_offset, table_offset});
  image.insert(image.end(), bytes.begin(), bytes.end());
  const auto file = as_elf(image);
  const auto table = GoTable::open(*file);
  for (std::uint64_t address = 0; table && address < 0x4000; address += 0x3f1) {
    table->symbol(address);
    table->frame_rule(address);
    table->source_frames(address);
  }
}

void frames(Bytes bytes) {
  for (const bool is_eh_frame : {true, false}) {
    const FdeIndex index = FdeIndex::from_scan({bytes, 0x2000, is_eh_frame});
    std::uint64_t address = 0;
    for (int left = 16; left > 0 && (address = index.gap_around(address).end) != UINT64_MAX; --left) {
      if (const auto fde = index.find(address)) frame_rule_at(*fde, fde->end - 1);
    }
  }
  if (const auto index = FdeIndex::from_header(0, [&](std::uint64_t address) { return slice(bytes, address); }))
    index->find(0x1000);
}

void dwarf(Bytes bytes) {
  LineTable(bytes, 0).find(0x1100);
  UnitAddresses::read_list_v4(ByteReader(bytes), 0x1000);
  UnitAddresses::read_list_v5(ByteReader(bytes), 0x1000, bytes);
  DwarfSections package;
  for (const char* name : {".debug_cu_index", ".debug_info.dwo", ".debug_aranges", ".debug_info", ".debug_abbrev"})
    package.push_back({name, 0, bytes.size(), [=] { return bytes; }});
  extract_split_unit(package, 0);
  isolate_unit(package, ListedUnits(package).find(0x1100).value_or(0));
}

void instructions(Bytes bytes) {
  unwind::ShapeMap::of_function(bytes, 0x1000);
  unwind::ShapeMap::of_stretch(bytes, 0x1000);
  const std::array pieces = {attach::StackPiece{0, {bytes.begin(), bytes.end()}, bytes.size()}};
  unwind::StackReader stack(pieces);
  attach::Registers registers;
  registers.set(attach::reg::sp, 0);
  unwind::evaluate(bytes, 8, registers, stack);
  attach::find_interrupted_sp(0, bytes);
}

// Random registers and stacks over this program's own code. Small words point into that, or into the stack.
void snapshots(Bytes bytes) {
  static ElfModule module(1, ElfFile::open(attach::open_file("/proc/self/exe")), {"/absent/module"});
  static unwind::RuleCache rules;
  const Segment code = module.code_segments().at(0);
  const AddressSpace space({{code, &module, 0}});
  std::vector<std::uint64_t> words;
  for (ByteReader reader(bytes); !reader.at_end();) {
    const auto word = reader.read<std::uint32_t>();
    words.push_back(word % 4 == 0   ? word / 4 % 512 * 8
                    : word % 4 == 1 ? reader.read<std::uint64_t>()
                                    : code.start + word / 4 % (code.end - code.start));
  }
  attach::Snapshot snapshot;
  for (unsigned number = 0; number < attach::reg::count && number < words.size(); ++number)
    snapshot.registers.set(number, words[number]);
  const auto* first = reinterpret_cast<const std::uint8_t*>(words.data());
  snapshot.stack = {{0, {first, first + words.size() * 8}, 4096}};
  unwind::Frames found;
  unwind::unwind(snapshot, space, rules, found);
}

void memory_image(Bytes bytes) {
  ElfFile::open(attach::copy_loaded_image(FakeProcess(bytes), {0x1000, 0x2000, 0x1000}));
}

void texts(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  output::printable(display_name(text));
  attach::parse_stat(text);
  attach::parse_schedstat(text);
  attach::parse_syscall(text);
  attach::parse_kernel_stack(text);
  attach::parse_cpu_list(text.substr(0, 64));
  attach::process_title(text, "name");
  attach::KernelSymbols(text).name_at(text.size());
  attach::CodeHistory().advance(attach::parse_maps(text.substr(0, text.size() / 2)),
                                attach::parse_maps(text.substr(text.size() / 2)));
  try {
    text.starts_with('0')   ? static_cast<void>(cli::parse_rate(text))
    : text.starts_with('1') ? static_cast<void>(cli::parse_size("", text))
                            : static_cast<void>(cli::parse_duration("", text, true));
  } catch (const cli::UsageError&) {
    return;
  }
}

}  // namespace

std::map<std::string, Harness>& harnesses() {
  static std::map<std::string, Harness> all = {{"assembly", use_assembly},
                                               {"budgets", [](Bytes bytes) { use_budgets(as_text(bytes)); }},
                                               {"bundle", use_bundle},
                                               {"compiler-record", use_compiler_record},
                                               {"dwarf", dwarf},
                                               {"elf", elf},
                                               {"etl", use_etl},
                                               {"folded", [](Bytes bytes) { use_any_profile(as_text(bytes)); }},
                                               {"frames", frames},
                                               {"go-table", go_table},
                                               {"image", use_image},
                                               {"instructions", instructions},
                                               {"jitdump", use_jitdump},
                                               {"memory-image", memory_image},
                                               {"nettrace", use_nettrace},
                                               {"pdb", use_pdb},
                                               {"perf-map", use_perf_map},
                                               {"pprof", [](Bytes bytes) { use_pprof(as_text(bytes)); }},
                                               {"cpython", use_cpython},
                                               {"hotspot", use_hotspot},
                                               {"v8", use_v8},
                                               {"snapshots", snapshots},
                                               {"texts", texts}};
  return all;
}

}  // namespace sampler::test
