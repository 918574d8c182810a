#include <unistd.h>

#include <random>
#include <thread>

#include "symbols/demangle.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/symbolizer.h"
#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::symbols {
namespace {

using namespace test;

TEST_CASE("names are shown without parameters or the compiler's suffixes") {
  CHECK(display_name("_ZN2ns6Parser4nextEPKcm") == "ns::Parser::next");
  CHECK(display_name("_ZN2ns6Parser4nextEv.isra.0.cold") == "ns::Parser::next");
  CHECK(display_name("_Z3maxIiET_S0_S0_") == "max<int>");
  CHECK(display_name("_Z4nameB5cxx11v") == "name");
  CHECK(display_name("_ZNK3FooclEi") == "Foo::operator()");
  CHECK(display_name("_Znwm@plt") == "operator new@plt");
  CHECK(display_name("_ZN4core3fmt5write17h0123456789abcdefE.llvm.4711") == "core::fmt::write");
  CHECK(display_name("_RNvCs1234_5chain5outer") == "chain::outer");
  CHECK(display_name("parse.constprop.3") == "parse");
  CHECK(display_name("main._omp_fn.0") == "main._omp_fn.0");
  CHECK(display_name("_Znot mangled") == "_Znot mangled");
}

TEST_CASE("a reader past its end gives zeros and says so") {
  const std::vector<std::uint8_t> bytes = {0xe5, 0x8e, 0x26, 0x7f, 'a', 0, 'b'};
  ByteReader reader(bytes);
  CHECK(reader.uleb() == 624485);
  CHECK(reader.sleb() == -1);
  CHECK(reader.text() == "a");
  CHECK(reader.ok());
  CHECK(reader.text().empty());
  CHECK_FALSE(reader.ok());
  CHECK(reader.read<std::uint64_t>() == 0);
}

TEST_CASE("of several names for a function the public one is chosen") {
  const std::string libc = system_library("libc.so.6");
  const auto module = open_module(libc);
  int checked = 0;
  for (const std::string& line : split(output_of({"nm", "-D", "--defined-only", libc}), '\n')) {
    const std::string name = line.substr(19, line.find('@') - 19);
    if (name != "malloc" && name != "free" && name != "read") continue;
    CHECK(name_address(*module, std::stoull(line, nullptr, 16)).frames.back().name == name);
    ++checked;
  }
  CHECK(checked == 3);
}

TEST_CASE("compressed debug sections read like plain ones") {
  const std::string program = build_target("chain.c");
  const Scratch folder;
  output_of({"objcopy", std::string("--compress-debug-sections=") + GENERATE("zlib-gabi", "zlib-gnu"), program,
             folder / "packed"});
  const Naming naming = name_address(*open_module(folder / "packed"), address_of("leaf", program));
  CHECK(naming.frames.back().file == source_path("targets/chain.c"));
  CHECK(naming.frames.back().start_line == 4);
}

TEST_CASE("damaged headers and tables still give every address a frame") {
  const std::string program = build_target("chain.c", {"-g0"});
  const std::string whole = read_file(program);
  const std::uint64_t address = address_of("middle", program) + 4;
  const auto intact = ElfFile::open(attach::open_file(program));
  std::mt19937 random(1);
  int named = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::uint8_t> bytes(whole.begin(), whole.end());
    const Elf64_Shdr& section = intact->sections()[random() % intact->sections().size()].header();
    for (int flips = 0; flips < 4; ++flips) {
      const std::size_t in_section = section.sh_offset + random() % (section.sh_size + 256);
      const std::size_t in_section_headers = bytes.size() - 1 - random() % 2048;
      bytes[(round % 2 == 0 ? in_section : in_section_headers) % bytes.size()] =
          static_cast<std::uint8_t>(random());
    }
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    auto file = ElfFile::open(attach::FileBytes::from_copy(bytes));
    if (!file) continue;
    ElfModule module(1, std::move(file), {"damaged"});
    module.uncharted_range(address);
    module.symbol(intact->section(".plt")->addresses().end - 1);
    const Naming naming = name_address(module, address);
    REQUIRE_FALSE(naming.frames.back().name.empty());
    named += naming.frames.back().name == "middle" ? 1 : 0;
  }
  CHECK(named > 1000);
}

TEST_CASE("a damaged line program gives only rows that start at or below their address") {
  const std::string program = build_target("chain.c");
  const std::uint64_t address = address_of("leaf", program) + 4;
  const auto file = ElfFile::open(attach::open_file(program));
  std::mt19937 random(1);
  int found = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::uint8_t> bytes(file->contents(".debug_line").begin(), file->contents(".debug_line").end());
    bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random());
    const LineTable table(bytes, 0);
    if (const LineTable::Row* row = table.find(address)) {
      REQUIRE(row->start <= address);
      ++found;
    }
  }
  CHECK(found > 1000);
}

TEST_CASE("a name that would expand without end stays mangled") {
  std::string name = "_Z1f1AIiE";
  for (const char level : std::string("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
    name += std::string("S_IS") + level + "_S" + level + "_E";
  name.insert(2, "Z");
  name += "E1g";
  CHECK(display_name(name) == name);
}

TEST_CASE("a section that would unpack past the limit is refused by name") {
  const Scratch folder;
  output_of({"objcopy", "--compress-debug-sections=zlib-gabi", build_target("chain.c"), folder / "bomb"});
  const std::uint64_t header =
      ElfFile::open(attach::open_file(folder / "bomb"))->section(".debug_info")->header().sh_offset;
  std::string bytes = read_file(folder / "bomb");
  bytes[header + offsetof(Elf64_Chdr, ch_size) + 4] = 100;
  write_text(folder / "bomb", bytes);
  const auto module = open_module(folder / "bomb");
  CHECK(name_address(*module, address_of("leaf", build_target("chain.c"))).frames.back().name == "leaf");
  CHECK_HAS(module->names()->problems().at(0), ".debug_info would unpack to 409600 MB");
}

TEST_CASE("a program that is written over before it is named gets no names of another build") {
  const Scratch folder;
  const std::string program = build_target("chain.c");
  std::filesystem::copy_file(program, folder / "program");
  const auto module = open_module(folder / "program");
  const bool is_rebuilt = GENERATE(false, true);
  write_text(folder / "program", read_file(is_rebuilt ? build_target("chain.c", {"-O1"}) : program));
  const Naming naming = name_address(*module, address_of("leaf", program));
  CHECK((naming.frames.front().line == 0) == is_rebuilt);
  CHECK(naming.is_named == !is_rebuilt);
  CHECK(naming.frames.back().name.starts_with(is_rebuilt ? "program+0x" : "leaf"));
  CHECK(module->names()->problems().size() == (is_rebuilt ? 1 : 0));
}

}  // namespace
}  // namespace sampler::symbols
