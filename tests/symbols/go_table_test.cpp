#include "symbols/go/go_table.h"

#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::symbols {
namespace {

std::vector<std::string> names_in(const std::string& program, std::uint64_t function) {
  const auto file = ElfFile::open(attach::open_file(program));
  const GoTable table = GoTable::open(*file).value();
  std::vector<std::string> names;
  for (std::uint64_t address = function; address < table.symbol(function).value().end; ++address) {
    for (const SourceFrame& frame : table.source_frames(address)) names.push_back(frame.name);
  }
  return names;
}

// The module data of a real Go 1.26 program is given the three words that 1.27 has added.
TEST_CASE("inlined Go functions are found with the module data of 1.26 and of 1.27") {
  const std::string program = test::build("targets/go/chain.go", {test::downloaded("go-1.26/bin/go"), "build"});
  const std::uint64_t middle = test::address_of("main.middle", program);
  const std::vector<std::string> expected = names_in(program, middle);
  CHECK(std::ranges::count(expected, "main.inlined") > 0);

  const auto file = ElfFile::open(attach::open_file(program));
  const Elf64_Shdr& section = file->section(".go.module")->header();
  std::string bytes = test::read_file(program);
  constexpr std::size_t word = 8;
  bytes.erase(section.sh_offset + section.sh_size - 3 * word, 3 * word);
  bytes.insert(section.sh_offset + 39 * word, 2 * word, '\0');
  bytes.insert(section.sh_offset + 38 * word, word, '\0');
  const test::Scratch folder;
  test::write_text(folder / "later", bytes);
  CHECK(names_in(folder / "later", middle) == expected);
}

}  // namespace
}  // namespace sampler::symbols
