#pragma once

#include <array>
#include <cstring>

#include "tests/fuzz/fake_process.h"
#include "unwind/runtimes/runtime.h"

// For the readers of a runtime's memory. The input gives the layout, and then repeats to fill the address space.
namespace sampler::test {

constexpr std::uint64_t stack_address = 0x10000;
constexpr std::uint64_t memory_end = 0x40000;

// Any pointer that is not too large leads somewhere.
class RepeatingProcess final : public FakeProcess {
 public:
  explicit RepeatingProcess(attach::Bytes memory) : FakeProcess(memory), memory_(memory) {}
  bool is_alive() const override { return true; }
  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override {
    std::size_t done = 0;
    while (!memory_.empty() && done < into.size() && address < memory_end && address + done < memory_end) {
      const attach::Bytes rest = memory_.subspan((address + done) % memory_.size());
      const std::size_t size = std::min(rest.size(), into.size() - done);
      std::memcpy(into.data() + done, rest.data(), size);
      done += size;
    }
    return done;
  }

 private:
  attach::Bytes memory_;
};

// Each is a structure of offsets, and takes a byte for each.
template <typename... Parts>
void fill(symbols::ByteReader& input, Parts&... parts) {
  const auto fill_one = [&](auto& part) {
    std::array<std::uint64_t, sizeof part / 8> offsets{};
    for (std::uint64_t& offset : offsets) offset = input.byte();
    std::memcpy(static_cast<void*>(&part), offsets.data(), sizeof offsets);
  };
  (fill_one(parts), ...);
}

// A thread in generated code.
struct Scene {
  explicit Scene(attach::Bytes memory)
      : input(memory), context{std::make_shared<RepeatingProcess>(memory), modules}, process(*context.process) {}

  template <typename Step>
  void walk(const Step& step) {
    const symbols::AddressSpace space({{{0, memory_end}, &modules[symbols::anonymous_code], 0}});
    unwind::Cursor cursor = {{}, {}, unwind::StackReader(stack), space};
    for (unsigned number = 0; number < attach::reg::count; ++number)
      cursor.registers.set(number, stack_address + input.read<std::uint16_t>());
    cursor.registers.set(attach::reg::sp, stack_address);
    unwind::Frames frames;
    for (int left = 16; left > 0; --left, cursor.was_interrupted = false) {
      if (const auto taken = step(cursor, frames); !taken || taken->end) break;
    }
  }

  std::vector<std::uint64_t> notes_of(attach::CaptureReader& reader) const {
    std::vector<std::uint64_t> notes(1024);
    notes.resize(reader.read({process, 1, stack_address, stack[0].bytes}, notes));
    return notes;
  }

  symbols::ByteReader input;
  symbols::ModuleSet modules;
  unwind::RuntimeContext context;
  const attach::Process& process;
  std::array<attach::StackPiece, 1> stack = {
      {{stack_address, process.read_bytes(stack_address, 2048), memory_end}}};
};

}  // namespace sampler::test
