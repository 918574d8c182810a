// Windows' unwind codes, in a PE file that is made here.
#include "symbols/pe/native_pe_module.h"
#include "tests/support/catch.h"
#include "tests/support/traces.h"
#include "unwind/unwind.h"

namespace sampler::test {
namespace {

namespace reg = attach::reg;
using namespace std::string_literals;
using unwind::WalkEnd;

constexpr std::uint64_t base = 0x1'4000'0000;
constexpr std::uint64_t sp = 0x7000;

// Each function has 0x40 bytes of one section, which also holds the tables.
enum : std::uint32_t {
  root = 0x200,
  pushes = 0x240,
  framed = 0x280,
  cold = 0x2c0,
  leaf = 0x300,
  prober = 0x340,
  dispatcher = 0x380
};
constexpr std::uint64_t in_root = base + root + 9;

attach::FileBytes pe_file() {
  std::string file(0x600, '\xcc');
  const auto put = [&](std::size_t offset, const std::string& bytes) { file.replace(offset, bytes.size(), bytes); };
  put(0, "MZ" + std::string(0x1fe, '\0'));
  put(0x3c, bytes_of(0x40, 0x4550, 0x18664, 0, 0, 0, 240, 0x20b));
  put(0x58 + 112 + 24, bytes_of(0x400, 5 * 12));
  put(0x58 + 240, ".text\0\0\0"s + bytes_of(0x400, 0x200, 0x400, 0x200, 0, 0, 0, 0x6000'0020));
  // sub $0x28, %rsp; call
  put(root, "\x48\x83\xec\x28\xe8\0\0\0\0\x90"s);
  put(0x500, "\1\4\1\0\4\x42"s);
  // push %rsi; push %r12; sub $0x18, %rsp; call; jmp cold; add $0x18, %rsp; pop %r12; pop %rsi; jmp leaf
  put(pushes, "\x56\x41\x54\x48\x83\xec\x18\xe8\0\0\0\0\xeb\x72\x48\x83\xc4\x18\x41\x5c\x5e\xe9\xa6\0\0\0"s);
  put(0x520, "\2\7\4\0\x0c\x16\7\x22\3\xc0\1\x60"s);
  // push %rsi; sub $0x100, %rsp; lea 0x20(%rsp), %rsi; call
  put(framed, "\x56\x48\x81\xec\0\1\0\0\x48\x8d\x74\x24\x20\xe8\0\0\0\0\x90"s);
  put(0x540, "\1\x0d\4\x26\x0d\3\x08\1\x20\0\1\x60"s);
  // A part of `pushes`: push %rbx; call
  put(cold, "\x53\xe8\0\0\0\0\x90"s);
  put(0x560, "\x21\1\1\0\1\x30\0\0"s + bytes_of(pushes, pushes + 26, 0x520));
  put(leaf, "\x90\xc3");
  // push %rcx; push %rax; nop; pop %rax; pop %rcx; ret, with no entry
  put(prober, "\x51\x50\x90\x58\x59\xc3");
  // The kernel has put a machine frame above 0x10 bytes.
  put(dispatcher, "\x90\x90");
  put(0x580, "\1\0\2\0\0\x12\0\x0a"s);
  put(0x400, bytes_of(root, root + 10, 0x500, pushes, pushes + 26, 0x520, framed, framed + 19, 0x540, cold,
                      cold + 7, 0x560, dispatcher, dispatcher + 2, 0x580));
  return attach::FileBytes::from_copy({file.begin(), file.end()});
}

// `words` are the stack, up to the return to `root`.
std::vector<std::uint64_t> walk(std::uint64_t pc, std::vector<std::uint64_t> words,
                                WalkEnd expected_end = WalkEnd::root) {
  symbols::NativePeModule module(2, symbols::PeFile::open(pe_file()), {"a.exe"});
  words.resize(words.size() + 6);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.data());
  attach::Snapshot snapshot;
  snapshot.stack = {{sp, {bytes, bytes + 8 * words.size()}, sp + 8 * words.size()}};
  snapshot.registers.set(reg::pc, base + pc);
  snapshot.registers.set(reg::sp, sp);
  snapshot.registers.set(reg::rsi, sp + 0x48);
  unwind::RuleCache rules;
  unwind::Frames frames;
  CHECK(
      unwind::unwind(snapshot, symbols::AddressSpace({{{base, base + 0x600}, &module, base}}), rules, frames).end ==
      expected_end);
  std::vector<std::uint64_t> offsets;
  for (const unwind::Frame& frame : frames) offsets.push_back(frame.offset);
  return offsets;
}

std::vector<std::uint64_t> then_root(std::size_t other_words, std::vector<std::uint64_t> words = {}) {
  words.resize(words.size() + other_words, 0xbad);
  words.push_back(in_root);
  return words;
}

TEST_CASE("each instruction of a PE function finds its caller") {
  // In the prologue, the body, a jump to its own cold part, the epilogue and its tail call.
  const auto [offset, height] =
      GENERATE(table<int, int>({{0, 0}, {1, 1}, {3, 2}, {7, 5}, {12, 5}, {14, 5}, {18, 2}, {20, 1}, {21, 0}}));
  CHECK(walk(pushes + offset, then_root(height)) == std::vector<std::uint64_t>{pushes + offset + 0UL, root + 8});
}

TEST_CASE("a chained entry undoes its own prologue and then its parent's") {
  CHECK(walk(cold, then_root(5)) == std::vector<std::uint64_t>{cold, root + 8});
  CHECK(walk(cold + 1, then_root(6)) == std::vector<std::uint64_t>{cold + 1, root + 8});
}

TEST_CASE("a PE frame of variable size is found through any register that calls preserve") {
  // The return address, 0x20 bytes from alloca, and then the frame.
  CHECK(walk(leaf, then_root(4 + 33, {base + framed + 18})) ==
        std::vector<std::uint64_t>{leaf, framed + 17, root + 8});
  // The callee has saved that register.
  CHECK(walk(pushes + 7, then_root(33, {0, 0, 0, 0, sp + 0x50, base + framed + 18})) ==
        std::vector<std::uint64_t>{pushes + 7, framed + 17, root + 8});
}

TEST_CASE("a PE function with no entry is a leaf unless its instructions push") {
  CHECK(walk(leaf + 1, then_root(0)) == std::vector<std::uint64_t>{leaf + 1, root + 8});
  CHECK(walk(prober + 2, then_root(2)) == std::vector<std::uint64_t>{prober + 2, root + 8});
  CHECK(walk(leaf, {base + root + 2}, WalkEnd::bad_return_address) == std::vector<std::uint64_t>{leaf});
}

TEST_CASE("a machine frame leads to the instruction that was interrupted") {
  CHECK(walk(dispatcher + 1, then_root(1, {0, 0, base + pushes + 1, 0, 0, sp + 56, 0})) ==
        std::vector<std::uint64_t>{dispatcher + 1, pushes + 1, root + 8});
}

}  // namespace
}  // namespace sampler::test
