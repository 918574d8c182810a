#include "unwind/unwind.h"

#include <map>
#include <random>

#include "symbols/byte_reader.h"
#include "tests/support/catch.h"

namespace sampler::unwind {
namespace {

using symbols::FrameRule;
using symbols::ValueRule;
using Kind = ValueRule::Kind;
using Offsets = std::vector<std::uint64_t>;
namespace reg = attach::reg;

constexpr std::uint64_t bias = 0x550000;
constexpr std::uint64_t stack_start = 0x7000;

// Functions of 0x100 bytes, each with one rule. Every 0x10 bytes, and so at each one's end, a call ends.
enum Function : std::uint64_t {
  start = 0x100,
  plain = 0x200,
  framed = 0x300,
  by_rbx = 0x400,
  saves_rbx = 0x500,
  bare = 0x600,
  signal_return = 0x703,
  after_clone = 0x740
};

class FakeModule : public symbols::Module {
 public:
  FakeModule() : Module({1, "fake", {.is_readable = true}}) {
    for (std::size_t end = 0x10; end <= signal_return; end += 0x10) code_[end - 5] = 0xe8;
    std::ranges::copy(std::array<std::uint8_t, 9>{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05},
                      code_.begin() + signal_return);
    std::ranges::copy(std::array<std::uint8_t, 10>{0x48, 0x85, 0xc0, 0x7c, 0x18, 0x74, 0x01, 0xc3, 0x31, 0xed},
                      code_.begin() + after_clone);
    const ValueRule pushed = {Kind::at_cfa, 0, -8};
    const ValueRule below_it = {Kind::at_cfa, 0, -16};
    rules_[start] = {{Kind::is_register, reg::sp, 8}, {}};
    rules_[plain] = {{Kind::is_register, reg::sp, 8}, pushed};
    rules_[framed] = {{Kind::is_register, reg::fp, 16}, pushed, {{reg::fp, below_it}}};
    rules_[by_rbx] = {{Kind::is_register, reg::rbx, 8}, pushed};
    rules_[saves_rbx] = {{Kind::is_register, reg::sp, 16}, pushed, {{reg::rbx, below_it}}};
  }

  attach::Bytes code_at(std::uint64_t address) const override { return symbols::slice(code_, address); }
  std::optional<FrameRule> frame_rule(std::uint64_t address) override {
    const auto found = rules_.find(address & ~0xffU);
    return found != rules_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::vector<std::uint8_t> code_ = std::vector<std::uint8_t>(0x800, 0x90);
  std::map<std::uint64_t, FrameRule> rules_;
};

constexpr std::uint64_t back_to(std::uint64_t function) { return bias + function + 0x10; }
constexpr std::uint64_t call_in(std::uint64_t function) { return function + 0xf; }
constexpr std::uint64_t slot(std::uint64_t index) { return stack_start + 8 * index; }

attach::StackPiece piece_of(std::uint64_t address, const Offsets& words) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.data());
  return {address, {bytes, bytes + 8 * words.size()}, address + 0x1000};
}

struct Scene {
  Scene(std::uint64_t pc, const Offsets& words) {
    snapshot.registers.set(reg::pc, bias + pc);
    snapshot.registers.set(reg::sp, stack_start);
    snapshot.stack = {piece_of(stack_start, words)};
  }

  std::pair<Offsets, WalkEnd> walk(std::span<FrameStepper* const> steppers = {}) {
    Frames frames;
    last = unwind(snapshot, space, cache, frames, steppers);
    Offsets offsets;
    for (const Frame& frame : frames) offsets.push_back(frame.offset);
    return {offsets, last.end};
  }

  FakeModule module;
  symbols::AddressSpace space{{{{bias, bias + 0x800}, &module, bias}}};
  RuleCache cache;
  attach::Snapshot snapshot;
  Walk last;
};

std::pair<Offsets, WalkEnd> ends(WalkEnd end, const Offsets& offsets) { return {offsets, end}; }

TEST_CASE("a walk follows the rules to the root") {
  Scene scene(plain + 1, {back_to(framed), 0xdead, 0, back_to(start), 0});
  scene.snapshot.registers.set(reg::fp, slot(2));
  CHECK(scene.walk() == ends(WalkEnd::root, {plain + 1, call_in(framed), call_in(start)}));
  CHECK(scene.last.read_end == slot(4));
}

TEST_CASE("the rules of a place are forgotten after an interval in which no walk passed it") {
  Scene scene(plain + 1, {back_to(start)});
  scene.walk();
  const std::size_t places = scene.cache.size();
  REQUIRE(places > 0);
  scene.cache.forget_unused();
  CHECK(scene.walk() == ends(WalkEnd::root, {plain + 1, call_in(start)}));
  scene.cache.forget_unused();
  CHECK(scene.cache.size() == places);
  scene.cache.forget_unused();
  CHECK(scene.cache.size() == 0);
}

TEST_CASE("a return address at the start of a function belongs to the one before") {
  CHECK(Scene(plain, {bias + plain}).walk() == ends(WalkEnd::root, {plain, plain - 1}));
}

TEST_CASE("a register that a callee saved is there for its caller's rule") {
  CHECK(Scene(saves_rbx, {slot(3), back_to(by_rbx), 0xdead, back_to(start)}).walk() ==
        ends(WalkEnd::root, {saves_rbx, call_in(by_rbx), call_in(start)}));
}

TEST_CASE("a walk that ends early says why and invents no caller") {
  CHECK(Scene(plain, {back_to(by_rbx), back_to(start)}).walk() ==
        ends(WalkEnd::missing_register, {plain, call_in(by_rbx)}));
  CHECK(Scene(plain, {back_to(plain)}).walk() == ends(WalkEnd::outside_snapshot, {plain, call_in(plain)}));
  CHECK(Scene(plain, {back_to(start) + 1}).walk() == ends(WalkEnd::bad_return_address, {plain}));
  CHECK(Scene(plain, {0x1234}).walk() == ends(WalkEnd::bad_return_address, {plain}));
  CHECK(Scene(0x900, {back_to(start)}).walk() == ends(WalkEnd::unknown_code, {}));

  Scene looping(framed, {slot(0), back_to(framed)});
  looping.snapshot.registers.set(reg::fp, slot(0));
  CHECK(looping.walk() == ends(WalkEnd::no_progress, {framed, call_in(framed)}));
}

TEST_CASE("a thread that has not left clone yet has no caller") {
  Scene scene(after_clone, {0x1234});
  scene.snapshot.registers.set(reg::rax, 0);
  CHECK(scene.walk() == ends(WalkEnd::root, {after_clone}));
  scene.snapshot.registers.set(reg::rax, 4711);
  CHECK(scene.walk().second != WalkEnd::root);
}

TEST_CASE("a frame pointer is followed only if it skips no return address") {
  Scene own(bare, {0xdead, 0, back_to(start)});
  own.snapshot.registers.set(reg::fp, slot(1));
  CHECK(own.walk() == ends(WalkEnd::root, {bare, call_in(start)}));

  Scene of_caller(bare, {back_to(framed), 0, back_to(start)});
  of_caller.snapshot.registers.set(reg::fp, slot(1));
  CHECK(of_caller.walk() == ends(WalkEnd::no_unwind_info, {bare}));
}

TEST_CASE("a signal frame leads to an exact pc on a lower stack") {
  Offsets words(23);
  words[0] = bias + signal_return;
  words[21] = 0x3000;
  words[22] = bias + plain;
  Scene scene(plain + 1, words);
  scene.snapshot.stack.push_back(piece_of(0x3000, {back_to(start)}));
  CHECK(scene.walk() == ends(WalkEnd::root, {plain + 1, signal_return, plain, call_in(start)}));
  CHECK(scene.last.last_piece == &scene.snapshot.stack[1]);
}

TEST_CASE("a stepper is asked before the tables") {
  struct Interpreter : FrameStepper {
    std::optional<Step> step(Cursor& cursor, Frames& frames) override {
      attach::Registers& registers = cursor.registers;
      if (registers.pc() != back_to(framed)) return std::nullopt;
      frames.push_back({9, cursor.stack.read(registers.sp()).value()});
      registers.set(reg::pc, cursor.stack.read(registers.sp() + 8).value());
      registers.set(reg::sp, registers.sp() + 16);
      return Step();
    }
  } interpreter;
  const std::array<FrameStepper*, 1> steppers = {&interpreter};
  CHECK(Scene(plain, {back_to(framed), 42, back_to(start)}).walk(steppers) ==
        ends(WalkEnd::root, {plain, 42, call_in(start)}));
}

TEST_CASE("frames that came ready-made replace the walk") {
  Scene scene(bare, {});
  scene.snapshot.ready_frames = {bias + plain, back_to(start)};
  CHECK(scene.walk() == ends(WalkEnd::root, {plain, call_in(start)}));
}

TEST_CASE("a walk of random words ends and has only callers that made a call") {
  std::mt19937 random(1);
  const auto word = [&] {
    return std::array{slot(random() % 64), back_to(random() % 7 * 0x100), bias + random() % 0x700}.at(random() % 3);
  };
  for (int round = 0; round < 2000; ++round) {
    Offsets words(64);
    std::ranges::generate(words, word);
    Scene scene(random() % 0x700, words);
    for (const unsigned number : {reg::rbx, reg::rbp}) scene.snapshot.registers.set(number, word());
    const Offsets frames = scene.walk().first;
    REQUIRE(frames.size() <= words.size() + 2);
    REQUIRE(
        std::all_of(frames.begin() + 1, frames.end(), [](std::uint64_t offset) { return offset % 0x10 == 0xf; }));
  }
}

}  // namespace
}  // namespace sampler::unwind
