#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "symbols/demangle.h"
#include "tests/support/catch.h"
#include "tests/symbols/modules.h"

namespace sampler::symbols {
namespace {

using namespace test;

constexpr std::array register_names = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                       "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "ra"};

std::string spell_cfa(const ValueRule& rule) {
  return rule.kind == ValueRule::Kind::is_register
             ? fmt::format("{}{:+}", register_names.at(rule.source), rule.offset)
             : "exp";
}

// As readelf does. It has one letter for a register that is undefined and for one that was never saved.
std::string spell(const ValueRule& rule) {
  switch (rule.kind) {
    case ValueRule::Kind::at_cfa: return fmt::format("c{:+}", rule.offset);
    case ValueRule::Kind::is_cfa: return fmt::format("v{:+}", rule.offset);
    case ValueRule::Kind::is_register: return fmt::format("r{}", rule.source);
    case ValueRule::Kind::at_expression: return "exp";
    case ValueRule::Kind::is_expression: return "vexp";
    default: return "u";
  }
}

std::string spell_column(const FrameRule& rule, const std::string& column) {
  if (column == "CFA") return spell_cfa(rule.cfa);
  if (column == "ra") return spell(rule.return_address);
  for (const SavedRegister& saved : rule.saved) {
    if (register_names.at(saved.number) == column) return spell(saved.rule);
  }
  return "u";
}

int compare_with_readelf(const std::string& path) {
  const auto module = open_module(path);
  Words columns;
  std::uint64_t function_end = 0;
  int rows = 0;
  for (const std::string& line :
       split(output_of({"readelf", "--debug-dump=frames-interp,no-follow-links", path}), '\n')) {
    Words fields = split(line, ' ');
    std::erase_if(fields, [](const std::string& field) { return field.starts_with('('); });
    if (line.find(" CIE ") != std::string::npos) function_end = 0;
    if (line.find(" FDE ") != std::string::npos)
      function_end = std::stoull(line.substr(line.find("..") + 2), nullptr, 16);
    if (fields.at(0) == "LOC") columns = fields;
    if (fields.at(0).size() != 16 || std::stoull(fields[0], nullptr, 16) >= function_end) continue;

    const auto rule = module->frame_rule(std::stoull(fields[0], nullptr, 16));
    Words ours = {fields[0]};
    for (std::size_t column = 1; rule && column < columns.size(); ++column)
      ours.push_back(spell_column(*rule, columns[column]));
    std::ranges::replace(fields, "s", "u");
    if (ours != fields)
      FAIL(fmt::format("{}\nreadelf: {}\nours: {}", fmt::join(columns, " "), line, fmt::join(ours, " ")));
    ++rows;
  }
  return rows;
}

TEST_CASE("unwind rules agree with readelf over all of libc") {
  CHECK(compare_with_readelf(system_library("libc.so.6")) > 10000);
}

TEST_CASE("an unwind rule does not depend on which were asked for before") {
  const auto rising = open_module(system_library("libc.so.6"));
  const auto falling = open_module(system_library("libc.so.6"));
  const auto spell = [](const std::optional<FrameRule>& rule) {
    return rule ? fmt::format("{} {} {}", spell_column(*rule, "CFA"), spell_column(*rule, "ra"), rule->saved.size())
                : "";
  };
  const std::uint64_t start = rising->code_segments().at(0).start + 0x10000;
  std::vector<std::string> rules;
  while (rules.size() < 30000) rules.push_back(spell(rising->frame_rule(start + rules.size())));
  CHECK(std::set(rules.begin(), rules.end()).size() > 20);
  for (; !rules.empty(); rules.pop_back()) {
    if (spell(falling->frame_rule(start + rules.size() - 1)) != rules.back()) FAIL(start + rules.size() - 1);
  }
}

TEST_CASE("unwind rules agree with readelf without a search table and in .debug_frame") {
  CHECK(compare_with_readelf(build_target("chain.c", {"-static"})) > 1000);
  CHECK(compare_with_readelf(build_target("stacks.c", {"-fno-asynchronous-unwind-tables"})) > 30);
}

std::string spell_frame(const std::string& name, const std::string& file, std::uint64_t line,
                        std::uint64_t discriminator) {
  return fmt::format("{} {}:{}.{}", name, line == 0 ? "" : std::filesystem::path(file).filename().string(), line,
                     discriminator);
}

// Returns how many of the addresses were in inlined calls.
int compare_with_llvm(const std::string& path, std::size_t count) {
  const auto module = open_module(path);
  const Segment code = module->code_segments().at(0);
  std::mt19937 random(1);
  std::vector<std::uint64_t> addresses;
  Words command = {"llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj=" + path};
  while (addresses.size() < count) {
    const std::uint64_t address = code.start + random() % (code.end - code.start);
    if (!module->unwind_range(address)) continue;
    addresses.push_back(address);
    command.push_back(fmt::format("{:#x}", address));
  }

  int inlined = 0;
  auto all_frames = module->names()->source_frames(addresses);
  const auto answers = nlohmann::json::parse(output_of(command));
  for (std::size_t index = 0; index < count; ++index) {
    std::vector<SourceFrame>& frames = all_frames[index];
    frames.resize(std::max<std::size_t>(frames.size(), 1));
    // The outermost name is the symbol table's business, and has aliases.
    Words ours;
    for (const SourceFrame& frame : frames) {
      ours.push_back(spell_frame(&frame == &frames.back() ? "" : frame.system_name, frame.file, frame.line,
                                 frame.discriminator));
    }
    Words theirs;
    const auto& symbols = answers.at(index).at("Symbol");
    for (const auto& frame : symbols) {
      theirs.push_back(spell_frame(&frame == &symbols.back() ? "" : frame["FunctionName"], frame["FileName"],
                                   frame["Line"], frame["Discriminator"]));
    }
    INFO(fmt::format("{} {:#x}", path, addresses[index]));
    REQUIRE(ours == theirs);
    inlined += frames.size() > 1 ? 1 : 0;
  }
  return inlined;
}

TEST_CASE("lines and inlined calls agree with llvm-symbolizer") {
  require_program("llvm-symbolizer", "llvm");
  require_program("clang++", "clang");
  const Words compiler = {
      GENERATE("g++", "clang++"), "-O2", GENERATE("-gdwarf-4", "-gdwarf-5"), "-pthread", "-ffunction-sections",
      "-Wl,--gc-sections"};
  CHECK(compare_with_llvm(build("targets/chain.cpp", compiler), 600) > 100);
}

TEST_CASE("lines and inlined calls agree with llvm-symbolizer over libc's debug file") {
  require_program("llvm-symbolizer", "llvm");
  const std::string libc = system_library("libc.so.6");
  const std::string id = open_module(libc)->build_id();
  require_file(fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)), "libc6-dbg");
  CHECK(compare_with_llvm(libc, 2000) > 200);
}

}  // namespace
}  // namespace sampler::symbols
